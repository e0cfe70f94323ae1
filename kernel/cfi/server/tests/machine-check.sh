#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Linux's handler runs, in an NMI's as well, and the interrupted code goes on.
insmod machine_check.ko
[ "$(awk '/MCE:/ { print $2 + $3 }' /proc/interrupts)" = 2 ]
