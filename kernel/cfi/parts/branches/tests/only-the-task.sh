#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: carried on after status 139
echo 0 >/proc/sys/kernel/panic_on_oops
insmod hijack.ko branch=return to=middle || echo "carried on after status $?" >/dev/kmsg
