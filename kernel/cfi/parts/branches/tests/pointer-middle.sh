#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: target: in_the_middle+0x0
insmod hijack.ko branch=pointer to=middle
