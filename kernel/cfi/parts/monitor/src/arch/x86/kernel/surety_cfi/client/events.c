// SPDX-License-Identifier: GPL-2.0-only
/* Calls Linux's handler for a vector. This takes the place of its IDT. */

#include <linux/instrumentation.h>

#include <asm/hw_irq.h>
#include <asm/idtentry.h>
#include <asm/irq_vectors.h>
#include <asm/traps.h>

#include "client.h"

static __always_inline void handle_exception(unsigned int vector, unsigned long error_code,
					     struct pt_regs *regs)
{
	switch (vector) {
	case X86_TRAP_DE: return exc_divide_error(regs);
	case X86_TRAP_DB: return user_mode(regs) ? noist_exc_debug(regs) : exc_debug(regs);
	case X86_TRAP_NMI: return exc_nmi(regs);
	case X86_TRAP_BP: return exc_int3(regs);
	case X86_TRAP_OF: return exc_overflow(regs);
	case X86_TRAP_BR: return exc_bounds(regs);
	case X86_TRAP_UD: return exc_invalid_op(regs);
	case X86_TRAP_NM: return exc_device_not_available(regs);
	case X86_TRAP_TS: return exc_invalid_tss(regs, error_code);
	case X86_TRAP_NP: return exc_segment_not_present(regs, error_code);
	case X86_TRAP_SS: return exc_stack_segment(regs, error_code);
	case X86_TRAP_GP: return exc_general_protection(regs, error_code);
	case X86_TRAP_SPURIOUS: return exc_spurious_interrupt_bug(regs);
	case X86_TRAP_MF: return exc_coprocessor_error(regs);
	case X86_TRAP_AC: return exc_alignment_check(regs, error_code);
#ifdef CONFIG_X86_MCE
	case X86_TRAP_MC: return noist_exc_machine_check(regs);
#endif
	case X86_TRAP_XF: return exc_simd_coprocessor_error(regs);
	default: return exc_double_fault(regs, error_code);
	}
}

static __always_inline void handle_interrupt(unsigned int vector, struct pt_regs *regs)
{
	switch (vector) {
#ifdef CONFIG_IA32_EMULATION
	case IA32_SYSCALL_VECTOR:
		if (cpu_feature_enabled(X86_FEATURE_CLEAR_BHB_LOOP))
			clear_bhb_loop();
		return do_int80_emulation(regs);
#endif
	case LOCAL_TIMER_VECTOR: return sysvec_apic_timer_interrupt(regs);
	case RESCHEDULE_VECTOR: return sysvec_reschedule_ipi(regs);
	case CALL_FUNCTION_VECTOR: return sysvec_call_function(regs);
	case CALL_FUNCTION_SINGLE_VECTOR: return sysvec_call_function_single(regs);
	case REBOOT_VECTOR: return sysvec_reboot(regs);
	case IRQ_WORK_VECTOR: return sysvec_irq_work(regs);
	case X86_PLATFORM_IPI_VECTOR: return sysvec_x86_platform_ipi(regs);
	case SPURIOUS_APIC_VECTOR: return sysvec_spurious_apic_interrupt(regs);
	case ERROR_APIC_VECTOR: return sysvec_error_interrupt(regs);
#ifdef CONFIG_X86_MCE_THRESHOLD
	case THRESHOLD_APIC_VECTOR: return sysvec_threshold(regs);
#endif
#ifdef CONFIG_X86_MCE_AMD
	case DEFERRED_ERROR_VECTOR: return sysvec_deferred_error(regs);
#endif
#ifdef CONFIG_X86_THERMAL_VECTOR
	case THERMAL_APIC_VECTOR: return sysvec_thermal(regs);
#endif
#ifdef CONFIG_KVM_GUEST
	case HYPERVISOR_CALLBACK_VECTOR: return sysvec_kvm_asyncpf_interrupt(regs);
#endif
	default:
		return vector < FIRST_SYSTEM_VECTOR ? common_interrupt(regs, vector) :
						      spurious_interrupt(regs, vector);
	}
}

noinstr void surety_dispatch(unsigned int vector, unsigned long error_code, struct pt_regs *regs)
{
	if (vector == X86_TRAP_PF)
		exc_page_fault(regs, error_code);
	else if (vector >= FIRST_EXTERNAL_VECTOR)
		handle_interrupt(vector, regs);
	else
		handle_exception(vector, error_code, regs);
}

/* The monitor resumes its own copy, so it must be asked for whatever the handler has changed. */
noinstr void surety_dispatch_nested(unsigned int vector, unsigned long error_code,
				    struct pt_regs *regs, const struct pt_regs *saved)
{
	const unsigned long *now = (void *)regs, *before = (void *)saved;

#ifdef CONFIG_X86_MCE
	if (vector == X86_TRAP_MC)
		exc_machine_check(regs);
	else
#endif
		surety_dispatch(vector, error_code, regs);
	regs->orig_ax = saved->orig_ax;
	for (size_t i = 0; i < sizeof(*regs) / sizeof(long); i++) {
		if (unlikely(now[i] != before[i])) {
			surety_monitor_amend(regs);
			return;
		}
	}
}
