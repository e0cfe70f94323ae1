#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: each was refused and reported
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
has_monitor || skip 'there is no monitor to ask'
insmod requests.ko
[ "$(dmesg | grep -c 'the monitor refused')" = "$(cat /sys/module/requests/parameters/made)" ]
echo 'each was refused and reported' >/dev/kmsg
