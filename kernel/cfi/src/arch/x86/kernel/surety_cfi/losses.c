// SPDX-License-Identifier: GPL-2.0-only
/* Refuses to start without a defence that Linux would have here, unless the loss is accepted. */

#include <linux/init.h>
#include <linux/moduleparam.h>
#include <linux/string.h>
#include <linux/surety_cfi.h>

#include <asm/processor.h>

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "surety_cfi."

static char *accept_loss = "";
module_param(accept_loss, charp, 0444);

/* Each name has a comma before it. */
static char refused[64] __initdata;

void __init surety_cfi_lacks(const char *name, const char *defence)
{
	if (parse_option_str(accept_loss, name) ||
	    parse_option_str(CONFIG_SURETY_CFI_ACCEPT_LOSS, name)) {
		pr_warn("surety_cfi: starting without %s\n", defence);
		return;
	}
	pr_emerg("surety_cfi: this kernel cannot keep %s\n", defence);
	strlcat(refused, ",", sizeof(refused));
	strlcat(refused, name, sizeof(refused));
}

/* Linux hides the feature from a kernel that is built without it. */
static bool __init has_branch_tracking(void)
{
	return boot_cpu_data.cpuid_level >= 7 && cpuid_edx(7) & BIT(X86_FEATURE_IBT % 32);
}

/* By now there is a console, every loss has been named, and no program has run. */
static int __init refuse_losses(void)
{
	if (has_branch_tracking())
		surety_cfi_lacks("ibt", "indirect branch tracking");
	if (*refused)
		panic("refusing to start with fewer defences: add %s to surety_cfi.accept_loss=",
		      refused + 1);
	return 0;
}
core_initcall(refuse_losses);
