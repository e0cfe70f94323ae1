// SPDX-License-Identifier: GPL-2.0-only
/* Counts a program's faults, and says what the latest was, in its descriptor's fdinfo and in the kernel's log. */

#include <linux/btf.h>
#include <linux/seq_file.h>

#include "internal.h"

/* Between two lines of the log about one program. */
#define LOG_INTERVAL (5 * HZ)

static const struct {
	const char *name, *meaning;
} faults[] = {
	[HIVE_OUTSIDE] = { "outside", "it reached outside its memory" },
	[HIVE_READ_ONLY] = { "read-only", "it wrote to read-only memory" },
	[HIVE_MISALIGNED] = { "misaligned", "its atomic operation was not aligned" },
	[HIVE_STACK_OVERFLOW] = { "stack-overflow", "it ran out of stack" },
	[HIVE_TIMEOUT] = { "timeout", "it ran out of time" },
	[HIVE_FORGED] = { "forged", "its pointer to a kernel object was forged, altered or expired" },
	[HIVE_SUBSTITUTED] = { "substituted", "its pointer was to the wrong type of object" },
	[HIVE_FIELD] = { "field", "the kernel object has no such field for it" },
	[HIVE_FIELD_READ_ONLY] = { "read-only-field", "it wrote to a kernel object's read-only field" },
	[HIVE_BUFFER] = { "buffer", "it gave a helper a bad buffer or length" },
	[HIVE_WRONG_MAP] = { "wrong-map", "it gave a helper the wrong type of map" },
	[HIVE_NOT_HELD] = { "not-held", "it released a lock or record that it did not hold" },
	[HIVE_STILL_HELD] = { "still-held", "it ended without releasing a lock, record or socket" },
	[HIVE_LOCKED] = { "locked", "it called a helper while it held a lock" },
	[HIVE_UNTYPED] = { "untyped", "it used a kernel address whose type is not known" },
	[HIVE_EXCEPTION] = { "exception", "it raised an exception" },
};

void hive_record_fault(struct hive *hive, struct hive_report report)
{
	u32 sequence = READ_ONCE(hive->report_sequence);

	atomic_long_inc(&hive->faults);
	/* It cannot wait for a writer that it may have interrupted, whose fault is as recent. */
	if (sequence % 2 || !try_cmpxchg(&hive->report_sequence, &sequence, sequence + 1))
		return;
	hive->report = report;
	/* Pairs with the first read in latest_report(). */
	smp_store_release(&hive->report_sequence, sequence + 2);
	if (time_before(jiffies, READ_ONCE(hive->next_log)))
		return;
	WRITE_ONCE(hive->next_log, jiffies + LOG_INTERVAL);
	irq_work_queue(&hive->irq_work);
}

static struct hive_report latest_report(const struct hive *hive)
{
	struct hive_report report;
	u32 sequence;

	do {
		/* Pairs with the release in hive_record_fault(). */
		sequence = smp_load_acquire(&hive->report_sequence);
		/* A torn copy is thrown away below. */
		report = data_race(hive->report);
		/* Pairs with the cmpxchg there. */
		smp_rmb();
	} while (sequence % 2 || sequence != READ_ONCE(hive->report_sequence));
	return report;
}

static void show_line(const struct hive *hive, u32 insn, struct seq_file *file)
{
	const struct btf *btf = hive->prog->aux->btf;
	const struct bpf_line_info *line = NULL;

	for (u32 i = 0; i < hive->line_count && hive->lines[i].insn_off <= insn; i++)
		if (BPF_LINE_INFO_LINE_NUM(hive->lines[i].line_col))
			line = &hive->lines[i];
	if (!line)
		return;
	seq_puts(file, "hive_fault_line:\t");
	seq_escape(file, btf_name_by_offset(btf, line->file_name_off) ?: "", "\n");
	seq_printf(file, ":%u: ", BPF_LINE_INFO_LINE_NUM(line->line_col));
	seq_escape(file, skip_spaces(btf_name_by_offset(btf, line->line_off) ?: ""), "\n");
	seq_putc(file, '\n');
}

void hive_show_fdinfo(const struct bpf_prog *prog, struct seq_file *file)
{
	const struct hive *hive = prog->aux->hive;
	struct hive_report report = latest_report(hive);

	seq_printf(file, "hive_own_asid:\t%d\n", !!hive->mm);
	seq_printf(file, "hive_verified:\t%d\n", hive->is_verified);
	seq_printf(file, "hive_checked:\t%d\n", hive->is_checked);
	seq_printf(file, "hive_faults:\t%lu\n", atomic_long_read(&hive->faults));
	if (report.reason == HIVE_NO_FAULT)
		return;
	seq_printf(file, "hive_fault:\t%s\n", faults[report.reason].name);
	seq_printf(file, "hive_fault_meaning:\t%s\n", faults[report.reason].meaning);
	seq_printf(file, "hive_fault_insn:\t%u\n", report.insn);
	seq_printf(file, "hive_fault_value:\t%#llx\n", report.subject);
	show_line(hive, report.insn, file);
}

static void log_fault(struct work_struct *work)
{
	struct hive *hive = container_of(work, struct hive, work);
	struct hive_report report = latest_report(hive);

	pr_notice_ratelimited("hive: stopped program \"%s\" at instruction %u: %s (fault %lu%s)\n",
			      hive->prog->aux->name, report.insn, faults[report.reason].meaning,
			      atomic_long_read(&hive->faults),
			      hive->disables_on_fault ? "; disabled" : "");
}

static void queue_log(struct irq_work *work)
{
	schedule_work(&container_of(work, struct hive, irq_work)->work);
}

void hive_init_reports(struct hive *hive)
{
	hive->next_log = jiffies;
	init_irq_work(&hive->irq_work, queue_log);
	INIT_WORK(&hive->work, log_fault);
}

void hive_finish_reports(struct hive *hive)
{
	irq_work_sync(&hive->irq_work);
	flush_work(&hive->work);
}
