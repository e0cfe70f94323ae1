//! Lint on hundreds of rules that all overlap.

use surety_core::Abi::X86_64;
use surety_policy::lint::{Check, lint};
use surety_policy::{Source, read};

use crate::support::on;

#[test]
fn every_rule_is_checked_within_the_budget() {
    const RULES: usize = 400;
    let mut text = String::from("default kill_process\n");
    for at in 0..RULES {
        let action = ["allow", "errno(1)"][at % 2];
        let (count, fd) = (10 * at + 5, RULES - at);
        text += &format!("{action} write if count < {count} and fd > {fd}\n");
    }
    // Each rule so far is an exception to the next. These three are mistakes.
    text += "log write if count == 2000 and fd in 200..205\nkill_process write if fd == 0 and buf == 1\n";
    text += "trap write if buf == 0\n";

    let (source, options) = (Source::new("p.scpl", text), on(&[X86_64]));
    let report = lint(&read(&source, &options).unwrap(), &source, &options, &[]).unwrap();
    let lines = |check| {
        let findings = report.findings.iter().filter(|it| it.check == check);
        Vec::from_iter(findings.map(|it| it.origin.location.line))
    };
    assert!(lines(Check::Unchecked).is_empty());
    assert_eq!(lines(Check::Shadowed), [RULES + 2]);
    assert_eq!(lines(Check::NoEffect), [RULES + 3]);
    assert_eq!(lines(Check::Overlap), [RULES + 4]);
}
