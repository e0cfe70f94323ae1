#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# With a lock that both needed, the faults would end only after the stall.
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
has_monitor || skip 'there is no monitor'
taskset -c 1 insmod stalled.ko
