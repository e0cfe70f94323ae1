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
#define IOMMU_FAULT_STATUS	0x34
#define IOMMU_PROTECTED_MEMORY	0x64
#define IOMMU_QUEUE_HEAD	0x80
#define IOMMU_QUEUE_TAIL	0x88
#define IOMMU_QUEUE_ADDRESS	0x90
#define IOMMU_INTERRUPTS	0xb8

/* Capabilities */
#define IOMMU_HAS_THREE_LEVELS	BIT_ULL(9)
#define IOMMU_HAS_FOUR_LEVELS	BIT_ULL(10)
#define IOMMU_DRAINS_WRITES	BIT_ULL(54)
#define IOMMU_DRAINS_READS	BIT_ULL(55)
/* Extensions */
#define IOMMU_HAS_QUEUE		BIT_ULL(1)
#define IOMMU_REMAPS_INTERRUPTS	BIT_ULL(3)

/* Commands, each with the same bit in the status */
#define IOMMU_PASS_OLD_FORMAT	BIT(23)
#define IOMMU_SET_INTERRUPTS	BIT(24)
#define IOMMU_REMAP		BIT(25)
#define IOMMU_QUEUE		BIT(26)
#define IOMMU_SET_ROOT		BIT(30)
#define IOMMU_TRANSLATE		BIT(31)
/* The bits of the status that a command must repeat. The others would act again. */
#define IOMMU_LASTING		0x96ffffff

#define IOMMU_PROTECTS_MEMORY	BIT(0)
#define IOMMU_WIDE_DESTINATIONS	BIT(11)

/* The low words of requests in the queue */
#define IOMMU_FLUSH_CONTEXTS	0x11
#define IOMMU_FLUSH_IOTLB	0x12
#define IOMMU_DRAIN_WRITES	BIT(6)
#define IOMMU_DRAIN_READS	BIT(7)
#define IOMMU_FLUSH_INTERRUPTS	0x04
#define IOMMU_FLUSH_INTERRUPT(index) (0x14 | (u64)(index) << 32)
/* When all before it are done, it writes 1 to the address in its high word. */
#define IOMMU_ANSWER		(0x25 | BIT_ULL(32))
#define IOMMU_REQUEST_SIZE	16

/* In the high word of a record of a fault */
#define IOMMU_HAS_FAULT		BIT_ULL(63)
#define IOMMU_IS_INTERRUPTS(record) (((record) >> 32 & 0xf0) == 0x20)

/* With this, an interrupt is a write to a descriptor anywhere in memory. */
#define INTERRUPT_IS_POSTED	BIT(15)

/* How many times a register is read before giving up: some seconds' worth. */
#define IOMMU_PATIENCE		(1 << 24)

#define DMA_READ		1
#define DMA_WRITE		2

#define iommu_register(type, unit, offset) \
	(*(volatile type *)(SURETY_IOMMU_WINDOW + (unit) * IOMMU_SIZE + (offset)))

#endif
