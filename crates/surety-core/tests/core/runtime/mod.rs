//! The runtime in `surety-sys` is trusted, so it is compared with Lean's own, and sanitized.

mod peers;
mod process;
mod requests;

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::LazyLock;

use fastrand::Rng;
use surety_sys::recording::Exchange;

use crate::random::{pick, seeds};
use peers::Driver;

static RANDOM: LazyLock<Vec<Exchange>> = LazyLock::new(requests::random);
static CORPUS: LazyLock<Vec<Exchange>> = LazyLock::new(requests::corpus);

fn all() -> Vec<&'static Exchange> {
    RANDOM.iter().chain(&*CORPUS).collect()
}

fn service(exchange: &Exchange) -> String {
    let name = exchange
        .request
        .iter()
        .skip(4)
        .take(exchange.request[0].into());
    name.map(|&byte| char::from(byte)).collect()
}

/// The command must give all the replies, so many times over.
#[track_caller]
fn assert_same(mut command: Command, exchanges: &[&Exchange], times: usize) {
    let replies = peers::replies(&mut command, exchanges.iter().map(|it| &it.request[..]));
    assert_eq!(replies.len(), times * exchanges.len());
    for (index, (reply, exchange)) in replies.iter().zip(exchanges.iter().cycle()).enumerate() {
        assert!(*reply == exchange.reply, "{index}: {}", service(exchange));
    }
}

#[test]
#[cfg_attr(not(feature = "solver"), ignore = "it needs the solver")]
fn the_random_requests_reach_every_service() {
    let listed = include_str!("../../../../../core/Surety/Export/All.lean").split("(\"");
    let listed = listed
        .skip(1)
        .map(|it| it.split_once('"').unwrap().0.into());
    let answered = RANDOM.iter().filter(|it| !it.reply.is_empty()).map(service);
    assert_eq!(BTreeSet::from_iter(answered), BTreeSet::from_iter(listed));
    assert!(RANDOM.iter().any(|it| it.reply.is_empty()));
}

#[test]
fn leans_own_runtime_gives_the_same_bytes() {
    assert_same(peers::lean("core"), &all(), 1);
}

#[test]
fn no_memory_is_misused_or_lost_even_when_it_runs_out() {
    let driver = Driver::build("addresses", peers::core_sources(), peers::ADDRESSES);
    assert_same(driver.command("serve"), &all(), 1);
    let mut seen = BTreeSet::new();
    let answered = RANDOM.iter().filter(|it| !it.reply.is_empty());
    let firsts = Vec::from_iter(answered.filter(|it| seen.insert(service(it))));
    assert_same(driver.command("starve"), &firsts, 1);
}

#[test]
fn threads_that_start_together_do_not_race() {
    let driver = Driver::build("threads", peers::core_sources(), peers::THREADS);
    assert_same(driver.command("race"), &Vec::from_iter(&*RANDOM), 4);
}

#[test]
fn a_32_bit_build_gives_the_same_bytes() {
    let driver = Driver::build("narrow", peers::core_sources(), peers::NARROW);
    assert_same(driver.command("serve"), &Vec::from_iter(&*RANDOM), 1);
}

/// Most are near a power of two, where a limb or a box ends.
fn number(rng: &mut Rng) -> String {
    let sign = pick(rng, &["", "", "-"]);
    let power = 1u128 << pick(rng, &[0, 1, 30, 31, 32, 62, 63, 64, 96, 127]);
    match rng.u8(..4) {
        0 => format!("{sign}{}", rng.u8(..8)),
        1 => format!("{sign}{}{}", rng.u128(1..) >> rng.u8(..128), rng.u64(..)),
        _ => format!("{sign}{}", power + 1 - rng.u128(..3)),
    }
}

/// What Lean's reply would be if a box held 31 bits.
fn narrowed(request: &str, reply: &str) -> String {
    let is_integer = ["int-neg", "int-sub", "int-mul", "int-mod"].contains(&&request[..7]);
    let boxed = match is_integer {
        true => -(1 << 30)..1 << 30,
        false => 0..1 << 31,
    };
    match reply.strip_prefix("box ") {
        Some(hex) if !boxed.contains(&i64::from_str_radix(hex, 16).unwrap()) => {
            format!("big {hex}")
        }
        _ => reply.into(),
    }
}

#[test]
fn numbers_and_slices_are_as_in_lean() {
    let operations = "add sub mul div mod log2 and or xor shift pow eq le lt u32 u64 slice \
        int-neg int-sub int-mul int-mod int-abs int-eq int-le int-lt";
    let mut requests = Vec::new();
    for (_, mut rng) in seeds(400) {
        for operation in operations.split(' ') {
            let [first, second] = [(); 2].map(|()| match operation {
                "slice" => rng.u8(..9).to_string(),
                _ => number(&mut rng),
            });
            let third = match operation {
                "shift" => rng.u8(..200),
                "pow" if first.len() < 3 => rng.u8(..200),
                _ => rng.u8(..9),
            };
            requests.push(format!("{operation} {first} {second} {third}"));
        }
    }
    let replies = |mut command| peers::replies(&mut command, requests.iter().map(String::as_bytes));
    let leans = replies(peers::lean("primitives"));
    for (build, is_narrow) in [(peers::ADDRESSES, false), (peers::NARROW, true)] {
        let driver = Driver::build("primitives", peers::primitive_sources(), build);
        let ours = replies(driver.command("serve"));
        assert_eq!([ours.len(), leans.len()], [requests.len(); 2]);
        for (request, (ours, leans)) in requests.iter().zip(ours.iter().zip(&leans)) {
            let [ours, leans] = [ours, leans].map(|it| str::from_utf8(it).unwrap());
            match is_narrow {
                true => assert_eq!(ours, narrowed(request, leans), "{request}"),
                false => assert_eq!(ours, leans, "{request}"),
            }
        }
    }
}
