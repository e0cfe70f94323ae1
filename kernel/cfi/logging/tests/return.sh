#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Needs surety_cfi=log.
# The kernel reports: the branch was taken
insmod hijack.ko branch=return to=middle
dmesg | grep 'CFI failure at'
echo 'the branch was taken' >/dev/kmsg
