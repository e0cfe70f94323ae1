#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Starts the helper, and returns once the kernel has it.

if command -v surety-relay >/dev/null; then
	surety-relay /dev/virtio-ports/jit &
else
	surety helper &
fi
until grep -q "^helper_pid $!$" /proc/surety_jit/counters; do
	kill -0 $!
	sleep 0.01
done
