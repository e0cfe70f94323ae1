#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: target: surety_monitor_flush+0x
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
has_monitor || skip 'there is no monitor'
insmod hijack.ko branch=return to=monitor
