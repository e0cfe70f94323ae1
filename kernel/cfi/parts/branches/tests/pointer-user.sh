#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: ; not readable
insmod hijack.ko branch=pointer to=user
