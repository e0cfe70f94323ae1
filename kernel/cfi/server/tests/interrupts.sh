#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Devices' interrupts arrive through the IOMMU's table, also when they move to another processor.
if [ ! -e /sys/firmware/acpi/tables/DMAR ]; then
	echo 'it needs --iommu'
	exit 4
fi
# The host's files come by way of this one.
irq=$(sed -n 's/^ *\([0-9]*\):.* IR-PCI-MSI.*-requests$/\1/p' /proc/interrupts)
for cpu in 0 1; do
	count() { awk -v column=$((cpu + 2)) "/^ *$irq:/"' { print $column }' /proc/interrupts; }
	echo $cpu >"/proc/irq/$irq/smp_affinity_list"
	before=$(count)
	ls -l /usr/bin >/dev/null
	[ "$(count)" -gt "$before" ]
done
