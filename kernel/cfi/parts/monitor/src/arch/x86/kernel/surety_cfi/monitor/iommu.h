/* SPDX-License-Identifier: GPL-2.0-only */
/* What the monitor uses of Intel's Virtualization Technology for Directed I/O. */
#ifndef _SURETY_MONITOR_IOMMU_H
#define _SURETY_MONITOR_IOMMU_H

#include <asm/surety_state.h>

/* Each unit's registers are within this many bytes. */
#define IOMMU_SIZE		(8 * PAGE_SIZE)
/* Those that control it are in the first page. Another unit may have the next. */
#define IOMMU_PAGES		1

#define IOMMU_CAPABILITIES	0x08
#define IOMMU_EXTENSIONS	0x10
#define IOMMU_COMMAND		0x18
#define IOMMU_STATUS		0x1c
#define IOMMU_ROOT		0x20
#define IOMMU_CONTEXT_COMMAND	0x28
#define IOMMU_FAULT_STATUS	0x34

#define IOMMU_HAS_FOUR_LEVELS	BIT_ULL(10)
#define IOMMU_SET_ROOT		BIT(30)
#define IOMMU_TRANSLATE		BIT(31)
#define IOMMU_IS_BUSY		BIT_ULL(63)
#define IOMMU_FLUSH_CONTEXTS	(IOMMU_IS_BUSY | BIT_ULL(61))
/* All of it, and wait for the reads and writes that are under way. */
#define IOMMU_FLUSH_IOTLB	(IOMMU_IS_BUSY | BIT_ULL(60) | BIT_ULL(49) | BIT_ULL(48))
#define IOMMU_HAS_FAULT		BIT_ULL(63)

#define DMA_READ		1
#define DMA_WRITE		2

#define iommu_register(type, unit, offset) \
	(*(volatile type *)(SURETY_IOMMU_WINDOW + (unit) * IOMMU_SIZE + (offset)))

#endif
