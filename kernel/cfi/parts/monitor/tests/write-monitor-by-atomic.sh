#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: stopped a write to monitor memory
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
has_monitor || skip 'there is no monitor memory'
insmod stray.ko at=monitor-by-atomic
