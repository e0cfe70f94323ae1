/* SPDX-License-Identifier: GPL-2.0-only */
/* For the code that sets the monitor up. */
#ifndef _SURETY_MONITOR_BOOT_H
#define _SURETY_MONITOR_BOOT_H

#include "monitor.h"

/* boot.c */
phys_addr_t monitor_reserve(size_t size);
u64 *monitor_make_entry(u64 *table, unsigned long address, unsigned int level, u64 flags);
void monitor_map(unsigned long address, unsigned int level, u64 entry);

/* boot_iommu.c */
void monitor_find_iommus(struct surety_monitor *state);
size_t monitor_size_of_iommus(const struct surety_monitor *state);
void monitor_map_iommus(const struct surety_monitor *state);
void monitor_take_iommus(struct surety_monitor *state);

#endif
