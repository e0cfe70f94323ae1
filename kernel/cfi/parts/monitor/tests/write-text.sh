#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: stopped a write to code
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
has_monitor || skip 'Linux too maps its code read-only'
insmod stray.ko at=text
