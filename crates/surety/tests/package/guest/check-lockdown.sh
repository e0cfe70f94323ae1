#!/bin/sh
# Secure Boot is on, and root can neither look into the helper nor take its place, nor end it for good.
counter() { sed -n "s/^$1 //p" /proc/surety_jit/counters; }

mokutil --sb-state | grep 'SecureBoot enabled'
grep -F '[integrity]' /sys/kernel/security/lockdown
helper=$(counter helper_pid)
head "/proc/$helper/mem" 2>&1 | grep 'Permission denied'
surety-helper 2>&1 | grep 'not permitted'
[ "$(counter helper_pid)" = "$helper" ]

kill -KILL "$helper"
while [ -e "/proc/$helper" ]; do sleep 1; done
before=$(counter seccomp_native)
systemd-run --wait --property SystemCallFilter=@system-service true
[ "$(counter seccomp_native)" -gt "$before" ]
grep 'GNU C Library' "/usr/share/doc/linux-image-$(uname -r)/copyright.surety-helper"
