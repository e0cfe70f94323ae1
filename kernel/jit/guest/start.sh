#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Returns once the kernel has a helper. A Surety that Cargo installed had none to build in.

[ -e /proc/sys/kernel/surety_jit/built_in ] || surety helper &
while grep -qx 'helper_pid 0' /proc/surety_jit/counters; do
	[ -e /proc/sys/kernel/surety_jit/built_in ] || kill -0 $!
	sleep 0.01
done
