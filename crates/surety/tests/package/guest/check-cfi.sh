#!/bin/sh
# What a server has is in use.
grep 'IR-PCI-MSI.*virtio' /proc/interrupts
dmesg | grep 'x86/PAT: Configuration \[0-7\]: WB  WC'
grep uncachable /proc/mtrr
[ -e /sys/devices/system/machinecheck/machinecheck1 ]
[ -e /sys/bus/event_source/devices/uprobe ]
[ "$(sed -n 's/^thp_fault_alloc //p' /proc/vmstat)" -gt 0 ]

[ -e /proc/sys/kernel/surety_cfi_lock ] || exit 0
[ "$(cat /sys/module/surety_cfi/parameters/iommus)" = 1 ]
# The monitor's spare frames count as available.
awk '/^KReclaimable/ { all = $2 } /^SReclaimable/ { exit all <= $2 }' /proc/meminfo
