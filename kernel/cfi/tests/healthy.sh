#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Code that comes, goes or changes at run time raises no alarm, while other work goes on.

mount -t tracefs tracefs /sys/kernel/tracing
(until [ -e /run/done ]; do find /proc/self/ /sys/devices >/dev/null 2>&1 || :; done) &
for _ in 1 2 3 4 5; do
	insmod visitor.ko
	rmmod visitor
	# Each of these rewrites static calls and jump labels.
	echo 1 >/sys/kernel/tracing/events/sched/enable
	echo 0 >/sys/kernel/tracing/events/sched/enable
done
touch /run/done
wait
grep -q sched_switch /sys/kernel/tracing/trace
