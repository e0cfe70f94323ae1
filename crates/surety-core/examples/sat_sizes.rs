//! Measures the SAT fallback on queries of growing size.
//!
//! `cargo run --release -p surety-core --features solver --example sat_sizes [NAME]`

use std::time::Instant;

use surety_core::diff::Region;
use surety_core::sat::{Answer, Budget, Change, Query};
use surety_core::{Abi, Action, Condition, Filter, Policy, Record, Rule, Section, compile};

const ALLOW: u32 = 0x7fff_0000;

fn plain(code: u16, k: u32) -> Record {
    jump(code, k, 0, 0)
}

fn jump(code: u16, k: u32, jt: u8, jf: u8) -> Record {
    Record { code, jt, jf, k }
}

/// A list of scattered call numbers, and the compiler's tree for them.
fn list_and_tree(calls: u32) -> [Filter; 2] {
    let numbers = (0..calls).map(|index| 3 * index + index % 2);
    let mut list = vec![
        plain(0x20, 4),
        jump(0x15, Abi::Aarch64.audit_arch(), 1, 0),
        plain(0x06, 0),
        plain(0x20, 0),
    ];
    for number in numbers.clone() {
        list.extend([jump(0x15, number, 0, 1), plain(0x06, ALLOW)]);
    }
    list.push(plain(0x06, 0));
    let rule = Rule {
        calls: numbers.map(|number| number..=number).collect(),
        condition: Condition::ALWAYS,
        action: Action::Allow,
    };
    let policy = Policy {
        sections: vec![Section {
            abi: Abi::Aarch64,
            rules: vec![rule],
        }],
        default: Action::KillThread,
        foreign: Action::KillThread,
    };
    [list.into(), compile(&policy).expect("it fits")]
}

/// Takes the first argument through the steps, with the second in X, and compares with the third.
fn computing(steps: &[(u16, u32)]) -> Filter {
    let start = [(0x20, 24), (0x07, 0), (0x20, 16)];
    let straight = start.iter().chain(steps).chain(&[(0x07, 0), (0x20, 32)]);
    let end = [jump(0x1d, 0, 0, 1), plain(0x06, ALLOW), plain(0x06, 0)];
    Vec::from_iter(straight.map(|&(code, k)| plain(code, k)).chain(end)).into()
}

fn main() {
    let (add, mul, div, lsh, rsh, x) = (0x04, 0x24, 0x34, 0x64, 0x74, 0x08);
    let rewrite = |first: &[_], second: &[_]| [computing(first), computing(second)];
    let repeated = |first: &[_], second: &[_], n| rewrite(&first.repeat(n), &second.repeat(n));
    let scaled = |n| repeated(&[(mul, 8), (add | x, 0)], &[(lsh, 3), (add | x, 0)], n);
    let summed = |n| repeated(&[(add, 5), (add | x, 0)], &[(add | x, 0), (add, 5)], n);
    let divided = |n| repeated(&[(div, 2), (add | x, 0)], &[(rsh, 1), (add | x, 0)], n);
    let cases = [
        ("list-400", list_and_tree(400)),
        ("list-2000", list_and_tree(2000)),
        ("scale-1000", scaled(1000)),
        ("divide-10", divided(10)),
        ("reorder-4", summed(4)),
        ("factor", rewrite(&[(mul, 3), (mul, 5)], &[(mul, 15)])),
        (
            "distribute",
            rewrite(&[(add, 1), (mul | x, 0)], &[(mul | x, 0), (add | x, 0)]),
        ),
        ("deepest", rewrite(&[(div | x, 0); 70], &[])),
    ];
    let chosen = std::env::args().nth(1);
    for (name, [first, second]) in cases {
        if chosen.as_ref().is_some_and(|chosen| chosen != name) {
            continue;
        }
        let lengths = [&first, &second].map(|filter| filter.records().len());
        let query = Query {
            first: &[first],
            second: &[second],
            change: Change::Differs,
            within: &[Region::ALL],
            skipped: &[],
        };
        let started = Instant::now();
        let answer = match query.solve(Budget::default()).expect("Linux accepts them") {
            Answer::Never(proof) => format!("equivalent, in {} steps", proof.steps.len()),
            Answer::Found(_) => "different".to_owned(),
            Answer::Unknown(why) => why.to_string(),
        };
        println!("{name} {lengths:?}: {answer}; {:.1?}", started.elapsed());
    }
}
