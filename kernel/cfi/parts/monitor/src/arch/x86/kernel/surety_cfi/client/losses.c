// SPDX-License-Identifier: GPL-2.0-only
/* Names the defences that Linux would have on this machine, and the monitor has not. */

#include <linux/acpi.h>
#include <linux/cpu.h>
#include <linux/surety_cfi.h>

#include "client.h"

static bool __init has_amd_iommu(void)
{
	struct acpi_table_header *table;

	if (!IS_ENABLED(CONFIG_ACPI) || acpi_disabled ||
	    acpi_get_table(ACPI_SIG_IVRS, 0, &table) != AE_OK)
		return false;
	acpi_put_table(table);
	return true;
}

static int __init name_losses(void)
{
	if (boot_cpu_has_bug(X86_BUG_CPU_MELTDOWN) && !cpu_mitigations_off())
		surety_cfi_lacks("pti", "page table isolation against Meltdown");
	if (!IS_ENABLED(CONFIG_AMD_IOMMU) && has_amd_iommu())
		surety_cfi_lacks("amd-iommu", "AMD's IOMMU");
	return 0;
}
early_initcall(name_losses);
