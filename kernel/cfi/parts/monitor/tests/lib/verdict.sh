#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# For tests that run both with the monitor and, as controls, without it.

has_monitor() {
	[ -e /proc/sys/kernel/surety_cfi_lock ]
}

skip() {
	echo "$1"
	exit 4
}

# Succeeds if the module's write took effect. If not, says so once the monitor has reported TEXT.
conclude() {
	[ "$(cat "/sys/module/$1/parameters/took_effect")" = Y ] && return
	dmesg | grep -q "the monitor $2" && echo 'stopped and reported' >/dev/kmsg
	return 1
}
