/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SURETY_CLIENT_H
#define _SURETY_CLIENT_H

#include <linux/surety_monitor.h>

/* Gives a spare frame that is ready for a use. Freeing the page takes it back. */
struct page *surety_take_frame(gfp_t gfp, enum surety_frame_use use);
/* Settles every frame that is spare now. */
void surety_settle(void);

void surety_add_kernel_edges(void);
void monitor_start(void);

/* For assembly. */
long surety_report_refusal(long result, const char *what);
void surety_dispatch(unsigned int vector, unsigned long error_code, struct pt_regs *regs);
void surety_dispatch_nested(unsigned int vector, unsigned long error_code, struct pt_regs *regs,
			    const struct pt_regs *saved);
void surety_check_own_user_state(void);
struct task_struct *surety_switch_stacks(struct task_struct *prev, struct task_struct *next,
					 unsigned long next_frame);

#endif
