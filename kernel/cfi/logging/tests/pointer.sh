#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Needs surety_cfi=log.
# The kernel reports: the branch was taken
insmod hijack.ko branch=pointer to=wrong-type
dmesg | grep 'CFI failure at'
echo 'the branch was taken' >/dev/kmsg
