// SPDX-License-Identifier: GPL-2.0-only
/* Control registers and descriptor tables. */

#include <linux/cpumask.h>

#include <asm/desc.h>
#include <asm/msr-index.h>

#include "monitor.h"

#define FREE_CR0_BITS (X86_CR0_TS | X86_CR0_CD | X86_CR0_NW)
#define FREE_CR4_BITS (X86_CR4_PGE | X86_CR4_PCE | X86_CR4_TSD)

/* Present, for ring 3, and neither a gate nor a system segment. */
#define USER_SEGMENT (0xf0ULL << 40)

struct result monitor_write_cr0(unsigned long value)
{
	unsigned long old;

	asm volatile("mov %%cr0, %0" : "=r" (old));
	if (surety_monitor.has_booted && (old ^ value) & ~FREE_CR0_BITS)
		return refuse("a change to CR0");
	asm volatile("mov %0, %%cr0" : : "r" (value) : "memory");
	return done(0);
}

struct result monitor_write_cr4(unsigned long value)
{
	unsigned long old;

	asm volatile("mov %%cr4, %0" : "=r" (old));
	if (surety_monitor.has_booted && (old ^ value) & ~FREE_CR4_BITS)
		return refuse("a change to CR4");
	asm volatile("mov %0, %%cr4" : : "r" (value) : "memory");
	return done(0);
}

static bool is_for_user(u64 descriptor)
{
	return !descriptor || (descriptor & USER_SEGMENT) == USER_SEGMENT;
}

struct result monitor_load_tls(u64 first, u64 second, u64 third)
{
	u64 *slots = (u64 *)&this_cpu->gdt[GDT_ENTRY_TLS_MIN];

	if (!is_for_user(first) || !is_for_user(second) || !is_for_user(third))
		return refuse("a descriptor that is no user's segment");
	slots[0] = first;
	slots[1] = second;
	slots[2] = third;
	return done(0);
}

static void write_msr(u32 msr, u64 value)
{
	asm volatile("wrmsr" : : "c" (msr), "a" (value), "d" (value >> 32) : "memory");
}

/* Takes this processor's exceptions and system calls from Linux. It is running that thread. */
struct result monitor_start_cpu(unsigned long thread_pfn)
{
	struct surety_cpu *cpu = this_cpu;
	struct desc_ptr gdt, idt = { PAGE_SIZE - 1, (unsigned long)surety_monitor.idt };
	unsigned long tss = (unsigned long)&cpu->tss;
	u64 *descriptor = (u64 *)&cpu->gdt[GDT_ENTRY_TSS];

	if (surety_monitor.has_booted)
		return refuse("to start a processor");
	cpu->thread = surety_window(thread_pfn);
	cpu->thread_frame = frame_of(thread_pfn);
	cpu->thread_frame->type = SURETY_FRAME_RUNNING;
	cpu->tss.ist[SURETY_STACK_CONTEXT] = (unsigned long)cpu->thread->context;

	asm volatile("sgdt %0" : "=m" (gdt));
	copy_bytes(cpu->gdt, (void *)gdt.address, sizeof(cpu->gdt));
	descriptor[0] = (sizeof(cpu->tss) - 1) | (tss & 0xffffff) << 16 | (0x80ULL | DESC_TSS) << 40 |
			(tss >> 24 & 0xff) << 56;
	descriptor[1] = tss >> 32;
	gdt.address = (unsigned long)cpu->gdt;
	asm volatile("lgdt %0; ltr %w1; lidt %2"
		     : : "m" (gdt), "r" (GDT_ENTRY_TSS * 8), "m" (idt) : "memory");

	write_msr(MSR_LSTAR, (unsigned long)monitor_system_call);
	write_msr(MSR_CSTAR, (unsigned long)monitor_no_system_call);
	write_msr(MSR_IA32_SYSENTER_CS, GDT_ENTRY_INVALID_SEG);
	return done(0);
}

/* From here on, the kernel is not trusted. The other processors are stopped. */
struct result monitor_finish_boot(const struct cpumask *online)
{
	unsigned int count = 0;

	if (surety_monitor.has_booted)
		return refuse("to boot again");
	monitor_protect((unsigned long)_text, (unsigned long)_etext, SURETY_FRAME_CODE);
	monitor_protect((unsigned long)__start_rodata, (unsigned long)__end_rodata,
			SURETY_FRAME_CONSTANT);
	monitor_revoke_writes(surety_monitor.root, SURETY_USE_ROOT);
	/* Until now the window has had all memory, since the kernel's code was still ordinary. */
	for (unsigned long pfn = 0; pfn < surety_monitor.frame_count; pfn++)
		if (surety_monitor.window_entries[pfn])
			monitor_update_window(pfn, frame_of(pfn)->type);
	for (unsigned int cpu = 0; cpu < NR_CPUS; cpu++)
		if (online->bits[cpu / BITS_PER_LONG] >> cpu % BITS_PER_LONG & 1)
			monitor->cpus[count++] = monitor->cpus[cpu];
	monitor->cpu_count = count;
	monitor->has_booted = true;
	return done(0);
}

/* A triple fault restarts the machine. */
void monitor_reset(void)
{
	static const struct desc_ptr nothing;

	asm volatile("lidt %0; int3" : : "m" (nothing));
}
