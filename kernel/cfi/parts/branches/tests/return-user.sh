#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: ; not a return site
insmod hijack.ko branch=return to=user
