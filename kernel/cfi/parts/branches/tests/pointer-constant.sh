#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: ; not a function's entry
insmod hijack.ko branch=pointer to=constant
