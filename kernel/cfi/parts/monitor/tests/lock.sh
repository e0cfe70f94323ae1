#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: the patch was refused
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
has_monitor || skip 'there is no monitor'
lock=/proc/sys/kernel/surety_cfi_lock
mount -t tracefs tracefs /sys/kernel/tracing
trace() {
	echo >/sys/kernel/tracing/trace
	echo 1 >/sys/kernel/tracing/events/sched/sched_process_exec/enable
	env true
	echo 0 >/sys/kernel/tracing/events/sched/sched_process_exec/enable
	grep -q sched_process_exec /sys/kernel/tracing/trace
}
refuses() {
	! "$@"
}

echo 1 >$lock
refuses insmod visitor.ko
refuses sh -c "echo 0 >$lock"
trace
echo 2 >$lock
refuses trace
echo 'the patch was refused' >/dev/kmsg
