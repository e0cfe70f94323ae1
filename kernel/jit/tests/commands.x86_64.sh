#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Surety's own commands, on this kernel.

echo require >/proc/sys/kernel/surety_jit/mode
printf 'default allow\nerrno(EXDEV) mkdir, mkdirat\n' >no-folders.scpl
surety run no-folders.scpl -- mkdir folder 2>&1 | grep 'Invalid cross-device link'
grep '^seccomp_native 1$' /proc/surety_jit/counters

surety helper &
until grep -qx "helper_pid $!" /proc/surety_jit/counters; do sleep 0.1; done
# A service manager can try again after status 2, and need not after 1.
surety helper 2>busy || echo $? >>busy
grep 'a helper is running' busy
grep -x 2 busy
echo 1 >/proc/sys/kernel/modules_disabled
surety helper 2>refused || echo $? >>refused
grep -x 1 refused
