#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: stopped a write to a page table
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
insmod stray.ko at=page-table
conclude stray stopped
