#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: stopped and reported
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
insmod stray.ko at=sleeping-thread
conclude stray 'refused to change a sleeping thread'
