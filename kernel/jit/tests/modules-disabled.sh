#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# A kernel that takes no more modules takes no new helper.

echo 1 >/proc/sys/kernel/modules_disabled
head -c 1 /dev/surety_jit 2>&1 | grep 'Operation not permitted'
