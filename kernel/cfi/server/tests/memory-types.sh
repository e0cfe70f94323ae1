#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The firmware's ranges stay, and a mapping can still combine writes.
dmesg | grep 'x86/PAT: Configuration \[0-7\]: WB  WC'
grep uncached /sys/kernel/debug/x86/pat_memtype_list
grep uncachable /proc/mtrr
if [ -e /proc/sys/kernel/surety_cfi_lock ]; then
	/bin/echo 'base=0 size=0x4000000 type=uncachable' 2>&1 >/proc/mtrr | grep 'not permitted'
fi
