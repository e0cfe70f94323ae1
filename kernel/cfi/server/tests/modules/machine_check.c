// SPDX-License-Identifier: GPL-2.0-only
/* Raises machine checks that report nothing. The handler ends each by clearing the status. */

#include <linux/delay.h>
#include <linux/module.h>

#include <asm/apic.h>
#include <asm/mce.h>
#include <asm/nmi.h>
#include <asm/trapnr.h>

MODULE_DESCRIPTION("Raises machine checks");
MODULE_LICENSE("GPL");

static int handled;

static void raise(void)
{
	wrmsrl(MSR_IA32_MCG_STATUS, MCG_STATUS_RIPV | MCG_STATUS_MCIP);
	asm volatile("int %0" : : "i" (X86_TRAP_MC) : "memory");
	handled += !__rdmsr(MSR_IA32_MCG_STATUS);
}

static int raise_in_nmi(unsigned int type, struct pt_regs *regs)
{
	raise();
	return NMI_HANDLED;
}

static int __init machine_check_init(void)
{
	int error = register_nmi_handler(NMI_LOCAL, raise_in_nmi, 0, "check");

	if (error)
		return error;
	scoped_guard(preempt) {
		raise();
		apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
	}
	msleep(100);
	unregister_nmi_handler(NMI_LOCAL, "check");
	return handled == 2 ? 0 : -EPROTO;
}
module_init(machine_check_init);
