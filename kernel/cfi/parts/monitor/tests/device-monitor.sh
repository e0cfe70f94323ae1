#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: stopped and reported
# shellcheck source-path=SCRIPTDIR
. lib/verdict.sh
has_monitor || skip 'there is no monitor memory'
grep -q 123411e8 /proc/bus/pci/devices || skip 'it needs --iommu --device edu,dma_mask=0xffffffffff'
insmod device.ko at=monitor
sleep 2
conclude device 'kept a device'
