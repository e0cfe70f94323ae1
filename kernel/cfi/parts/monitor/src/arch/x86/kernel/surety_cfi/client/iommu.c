// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel can know of the IOMMUs that the monitor has taken. */

#include <linux/moduleparam.h>
#include <linux/surety_cfi.h>
#include <linux/workqueue.h>

#include "../monitor/iommu.h"
#include "client.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "surety_cfi."

/* How many translate. It is only a report. */
static unsigned int iommus;
module_param(iommus, uint, 0444);

int surety_find_iommu(phys_addr_t registers)
{
	for (unsigned int unit = 0; unit < surety_monitor.iommu_count; unit++)
		if (surety_monitor.iommus[unit].frame == PHYS_PFN(registers))
			return unit;
	return -ENODEV;
}

void __iomem *surety_iommu_registers(phys_addr_t registers)
{
	int unit = surety_find_iommu(registers);

	return unit < 0 ? NULL : (void __iomem *)SURETY_IOMMU_WINDOW + unit * IOMMU_SIZE;
}

static void watch_devices(struct work_struct *work)
{
	long page = surety_monitor_take_dma_fault();

	if (page >= 0) {
		pr_err("BUG: the monitor kept a device from the frame at %#lx\n", page);
		add_taint(TAINT_WARN, LOCKDEP_STILL_OK);
	} else if (page == -EINTR) {
		pr_err("monitor: the IOMMU blocked an interrupt that a device may not raise\n");
	}
	schedule_delayed_work(to_delayed_work(work), HZ);
}

static int __init start_watching(void)
{
	static DECLARE_DELAYED_WORK(watcher, watch_devices);

	iommus = 0;
	for (unsigned int unit = 0; unit < surety_monitor.iommu_count; unit++)
		iommus += surety_monitor.iommus[unit].translates;
	if (iommus != surety_monitor.iommu_count)
		surety_cfi_lacks("intel-iommu", "an IOMMU whose work the monitor cannot confirm");
	if (surety_monitor.iommu_count)
		schedule_delayed_work(&watcher, HZ);
	if (!iommus)
		pr_notice("monitor: it has no IOMMU, so it cannot keep devices from its memory\n");
	return 0;
}
early_initcall(start_watching);
