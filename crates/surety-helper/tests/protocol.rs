//! Requests and their replies.

use std::cell::RefCell;

use surety_core::jit::{Options, Target};
use surety_core::{Filter, Kind};
use surety_helper::{Request, Unreadable};

const NO_LINK: u32 = u32::MAX;
const I386: u32 = 3;
const X86_64: u32 = 62;
const AARCH64: u32 = 183;

/// `ld [4]`, then `ret #7`.
const FILTER: [u8; 16] = [0x20, 0, 0, 0, 4, 0, 0, 0, 0x06, 0, 0, 0, 7, 0, 0, 0];

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Job 7, with seed 9.
fn job(machine: u32, kind: u32, flags: u32) -> Vec<u8> {
    words(&[1, machine, 7, 0, 9, 0, kind, flags])
}

fn request(job: &[u8], program: &[u8]) -> Vec<u8> {
    [job, &words(&[program.len() as u32, 0]), program].concat()
}

/// The reply and the warnings.
fn serve(message: &[u8]) -> (Vec<u8>, String) {
    let warnings = RefCell::new(String::new());
    let request = Request::parse(message).unwrap();
    let reply = request.reply(|warning| *warnings.borrow_mut() += &warning);
    (reply, warnings.take())
}

#[test]
fn replies_with_the_code_that_the_job_asks_for() {
    let program = FILTER;
    for (machine, target) in [
        (X86_64, Target::X86_64),
        (AARCH64, Target::Aarch64),
        (I386, Target::X86),
    ] {
        for flags in 0..16 {
            let options = Options {
                return_thunk: flags & 1 != 0,
                trap_after_return: flags & 2 != 0,
                sign_return_address: flags & 4 != 0,
                blinding: (flags & 8 != 0).then_some(9),
                regparm: target == Target::X86,
                ..Options::new(target)
            };
            let filter = Filter::from_bytes(&program).unwrap();
            let code = filter.jit(Kind::Socket, &options).unwrap();
            let (exit, callback) = match code.links() {
                [callback] => (NO_LINK, callback.offset as u32),
                [exit, callback] => (exit.offset as u32, callback.offset as u32),
                links => panic!("{links:?}"),
            };
            let (size, stack) = (code.bytes().len() as u32, code.stack() as u32);
            let job = job(machine, 1, flags);
            let reply = [&job, &words(&[size, stack, exit, callback]), code.bytes()].concat();
            assert_eq!(serve(&request(&job, &program)), (reply, "".into()));
        }
    }
}

#[test]
fn gives_its_verdict_on_isolated_code() {
    let (landing_pad, exit, plain_return) = (0xd503_245f, 0xd65f_0360, 0xd65f_03c0);
    let job = job(AARCH64, 3, 0);
    for (last, refused, index, reason) in [
        (exit, 0, 0, ""),
        (plain_return, 1, 1, "it is no instruction"),
    ] {
        let program = words(&[2, 64, 1, 0, landing_pad, last]);
        let (reply, warnings) = serve(&request(&job, &program));
        let header = words(&[128, 0, NO_LINK, NO_LINK, refused, index]);
        assert!(reply.starts_with(&[&job, &header, reason.as_bytes()].concat()));
        assert_eq!((reply.len(), reply.last()), (32 + 16 + 128, Some(&0)));
        assert_eq!(warnings, "");
    }
}

#[test]
fn declines_what_it_cannot_compile() {
    let valid = FILTER;
    for (job, program, reason) in [
        (job(2, 0, 0), &valid[..], "unknown machine 2"),
        (job(X86_64, 4, 0), &valid, "unknown kind 4"),
        (job(X86_64, 3, 0), &valid, "no checker for machine 62"),
        (job(AARCH64, 3, 1), &valid, "flags 0x1"),
        (job(AARCH64, 3, 0), &valid, "cut short"),
        (job(X86_64, 0, 17), &valid, "unknown flags 0x10"),
        (job(X86_64, 0, 0), &valid[..9], "truncated"),
        (job(X86_64, 0, 0), &valid[..8], "declined job 7"),
        (job(X86_64, 2, 0), &valid, "declined job 7"),
    ] {
        let (reply, warnings) = serve(&request(&job, program));
        let declined = [job, words(&[0, 0, NO_LINK, NO_LINK])].concat();
        assert_eq!(reply, declined);
        assert!(warnings.contains(reason), "{warnings}");
    }
}

#[test]
fn a_message_that_is_cut_short_or_of_another_version_is_unreadable() {
    let mut whole = request(&job(X86_64, 0, 0), &FILTER);
    for length in 0..whole.len() {
        assert!(matches!(
            Request::parse(&whole[..length]),
            Err(Unreadable::Length)
        ));
    }
    whole[0] = 2;
    assert!(matches!(
        Request::parse(&whole),
        Err(Unreadable::Version(2))
    ));
}
