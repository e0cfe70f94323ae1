//! Finds what went wrong in a kernel's log.

use std::fmt;
use std::time::Duration;

/// How the kernel's reports begin.
const REPORTS: [&str; 14] = [
    "------------[ cut here ]",
    "WARNING:",
    "BUG:",
    "kernel BUG at",
    "Oops:",
    "Internal error:",
    "Unable to handle kernel",
    "Kernel panic",
    "CFI failure",
    "UBSAN:",
    "INFO: task ",
    "INFO: trying to register non-static key",
    "rcu: INFO:",
    "watchdog: BUG:",
];

/// The taints for a bad page, an oops, a warning and a soft lockup. They betray a report that was
/// kept from the console.
const BAD_TAINTS: u64 = 1 << 5 | 1 << 7 | 1 << 9 | 1 << 14;

const REPORT_LINES: usize = 80;
const TAIL_LINES: usize = 20;

/// A failure of the kernel itself.
#[derive(Debug)]
pub struct Fault {
    /// What happened, in a few words.
    pub summary: String,
    /// The lines of the log that show it.
    pub excerpt: String,
}

impl Fault {
    /// The fault, if any, of a guest that gave its verdict.
    pub(super) fn of_finished(log: &str, taint: u64) -> Option<Fault> {
        let is_faulty = first_report(log).is_some() || taint & BAD_TAINTS != 0;
        is_faulty.then(|| Fault::new("the kernel warned".into(), log))
    }

    pub(super) fn of_stopped(log: &str) -> Fault {
        let has = |start| log.lines().any(|line| message(line).starts_with(start));
        let summary = if has("Oops:") || has("Internal error:") {
            "the kernel oopsed"
        } else if has("Kernel panic") {
            "the kernel panicked"
        } else {
            "the guest stopped before the command ended"
        };
        Fault::new(summary.into(), log)
    }

    pub(super) fn of_hung(log: &str, timeout: Duration) -> Fault {
        let seconds = timeout.as_secs();
        Fault::new(format!("the guest hung: no verdict in {seconds} s"), log)
    }

    /// Whether the log has some text, anywhere from the start of the excerpt.
    pub(crate) fn goes_on_to(&self, text: &str, log: &str) -> bool {
        let first = self.excerpt.lines().next();
        (log.lines().skip_while(|it| Some(*it) != first)).any(|it| it.contains(text))
    }

    fn new(summary: String, log: &str) -> Fault {
        let lines = Vec::from_iter(log.lines());
        let backtraces = || {
            lines
                .iter()
                .position(|it| message(it).starts_with("sysrq: Show"))
        };
        let start = first_report(log).or_else(backtraces);
        let start = start.unwrap_or(lines.len().saturating_sub(TAIL_LINES));
        let end = lines.len().min(start + REPORT_LINES);
        Fault {
            summary,
            excerpt: lines[start..end].join("\n"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\n{}", self.summary, self.excerpt)
    }
}

/// A line without its time and caller.
fn message(line: &str) -> &str {
    match line.split_once("] ") {
        Some((_, message)) if line.starts_with('[') => message,
        _ => line,
    }
}

fn first_report(log: &str) -> Option<usize> {
    (log.lines().map(message)).position(|text| REPORTS.iter().any(|it| text.starts_with(it)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOOT: &str = "[    0.1] RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable\n";

    #[test]
    fn a_notice_at_boot_is_no_fault() {
        let out_of_tree_module = 1 << 12;
        assert!(Fault::of_finished(BOOT, out_of_tree_module).is_none());
    }

    #[test]
    fn a_report_is_a_fault_without_a_taint() {
        let report = "[    2.0][  T1] WARNING: possible recursive locking detected\n[    2.1] more";
        let fault = Fault::of_finished(&format!("{BOOT}{report}"), 0).unwrap();
        assert_eq!(fault.excerpt, report);
    }

    #[test]
    fn a_taint_is_a_fault_without_a_report() {
        assert!(Fault::of_finished(BOOT, 1 << 9).is_some());
    }
}
