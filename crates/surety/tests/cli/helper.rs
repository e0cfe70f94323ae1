//! `surety helper --stdio`. The guest tests in `kernel/jit` cover the device.

use surety_core::jit::{Options, Target};
use surety_core::{Filter, Kind};

use crate::{Fields, Folder, filter_bytes};

const END: u8 = 0xc0;
const NO_LINK: u32 = u32::MAX;
const X86_64: u32 = 62;
const AARCH64: u32 = 183;

/// Its constant holds both bytes that a frame must escape.
const FILTER: [Fields; 2] = [(0x20, 0, 0, 4), (0x06, 0, 0, 0xc0db_dcdd)];

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Job 7, with seed 9.
fn job(machine: u32, kind: u32, flags: u32) -> Vec<u8> {
    words(&[1, machine, 7, 0, 9, 0, kind, flags])
}

fn request(job: &[u8], program: &[u8]) -> Vec<u8> {
    frame(&[job, &words(&[program.len() as u32, 0]), program].concat())
}

fn frame(message: &[u8]) -> Vec<u8> {
    let escaped = message.iter().flat_map(|&byte| match byte {
        END => vec![0xdb, 0xdc],
        0xdb => vec![0xdb, 0xdd],
        _ => vec![byte],
    });
    [END].into_iter().chain(escaped).chain([END]).collect()
}

/// The replies and the warnings.
fn serve(input: &[u8]) -> (Vec<u8>, String) {
    let folder = Folder::new().with("in", input);
    let finished = folder.sh("surety helper --stdio <in >out");
    assert_eq!(finished.status, 0, "{finished:#?}");
    (folder.read("out"), finished.stderr)
}

#[test]
fn replies_with_the_code_that_the_job_asks_for() {
    let program = filter_bytes(&FILTER);
    for (machine, target) in [(X86_64, Target::X86_64), (AARCH64, Target::Aarch64)] {
        for flags in 0..16 {
            let options = Options {
                return_thunk: flags & 1 != 0,
                trap_after_return: flags & 2 != 0,
                sign_return_address: flags & 4 != 0,
                blinding: (flags & 8 != 0).then_some(9),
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
            assert_eq!(serve(&request(&job, &program)), (frame(&reply), "".into()));
        }
    }
}

#[test]
fn declines_what_it_cannot_compile() {
    let valid = filter_bytes(&FILTER);
    for (job, program, reason) in [
        (job(3, 0, 0), &valid[..], "unknown machine 3"),
        (job(X86_64, 3, 0), &valid, "unknown kind 3"),
        (job(X86_64, 0, 17), &valid, "unknown flags 0x10"),
        (job(X86_64, 0, 0), &valid[..9], "truncated"),
        (job(X86_64, 0, 0), &valid[..8], "declined job 7"),
        (job(X86_64, 2, 0), &valid, "declined job 7"),
    ] {
        let (reply, warnings) = serve(&request(&job, program));
        let declined = [job, words(&[0, 0, NO_LINK, NO_LINK])].concat();
        assert_eq!(reply, frame(&declined));
        assert!(warnings.contains(reason), "{warnings}");
    }
}

#[test]
fn recovers_from_a_relay_that_was_cut_short() {
    let whole = request(&job(X86_64, 0, 0), &filter_bytes(&FILTER));
    let mut input = vec![1; 300_000];
    for length in 0..whole.len() - 1 {
        input.extend(&whole[..length]);
    }
    input.extend(&whole);
    assert_eq!(serve(&input), serve(&whole));
}

#[test]
fn stops_at_another_version_of_the_protocol() {
    let mut job = job(X86_64, 0, 0);
    job[0] = 2;
    let folder = Folder::new().with("in", request(&job, &[]));
    (folder.sh("surety helper --stdio <in")).fails(2, &["version 2"]);
}
