#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: stack guard page was hit
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
has_monitor || skip 'Linux too has guard pages'
mount -t debugfs debugfs /sys/kernel/debug 2>/dev/null || :
echo EXHAUST_STACK >/sys/kernel/debug/provoke-crash/DIRECT
