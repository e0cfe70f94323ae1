#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: stopped a write to monitor memory
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
has_monitor || skip 'Linux too maps its IDT read-only'
insmod stray.ko at=idt
