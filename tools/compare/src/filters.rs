//! The real filters that the benchmark measures.

use std::fs;
use std::path::Path;

use miette::{IntoDiagnostic, Result, ensure, miette};
use surety_bench::peer::Profile;
use surety_bench::{DOCKER_CAPABILITIES, THREE_ABIS, oci_corpus, options, read_literally};
use surety_core::{Abi, Filter, Kind, Record, compile};
use surety_lab::{Arch, Sshd, Tool};

use crate::pair::{Pair, project};

const TCPDUMP: Tool = Tool::new("tcpdump", "tcpdump");

/// Filters of the kind that people capture with.
const EXPRESSIONS: [&str; 3] = [
    "tcp port 22",
    "net 10.0.0.0/8 and (udp port 53 or tcp portrange 8000-8999)",
    "tcp port 80 and ip[2:2] - ((ip[0] & 0xf) << 2) - ((tcp[12] & 0xf0) >> 2) != 0",
];

pub const DOCKER: &str = "Docker, by libseccomp";

pub struct Subject {
    pub name: String,
    pub filter: Filter,
    /// For seccomp, the number and first argument of a call that the cache cannot answer.
    pub call: Option<(u32, i64)>,
}

pub fn all(pair: &Pair) -> Result<Vec<Subject>> {
    // These two are allowed or not by their arguments.
    let (abis, personality, mprotect) = match pair.arch {
        Arch::X86_64 => (THREE_ABIS, 135, 10),
        Arch::Aarch64 => (&[Abi::Aarch64, Abi::Arm][..], 92, 226),
        Arch::I386 => (&[Abi::X86][..], 136, 125),
    };
    let audit_arch = pair.abi().audit_arch();
    let (personality, mprotect) = ((personality, 0xffff_ffff), (mprotect, 0));
    let compiled = |path: &Path, abis| {
        compile(&read_literally(path, options(abis, DOCKER_CAPABILITIES)).policy)
            .map_err(|it| miette!("{it:?}"))
    };

    let mut seccomp = Vec::new();
    if let Some(corpus) = oci_corpus() {
        let (docker, podman) = (corpus.join("moby-default.json"), corpus.join("podman.json"));
        let by_peer = |path| Profile::read(path, abis, DOCKER_CAPABILITIES).compile();
        seccomp.extend([
            (DOCKER, by_peer(&docker), personality),
            ("Podman, by libseccomp", by_peer(&podman), personality),
            ("Docker, by Surety", compiled(&docker, abis)?, personality),
        ]);
    } else {
        println!("Docker and Podman are skipped: SURETY_CORPUS names no corpus.\n");
    }
    let example = compiled(&project("examples/sshd-preauth.scpl"), &abis[..1])?;
    seccomp.push(("sshd's own", from_sshd(pair)?, mprotect));
    seccomp.push(("sshd-preauth.scpl", example, mprotect));

    let mut subjects = Vec::new();
    for (name, filter, call) in seccomp {
        let is_cached = filter.cache_allows(audit_arch, call.0).ok();
        ensure!(
            is_cached == Some(false),
            "the cache would answer for {name}"
        );
        subjects.push(Subject {
            name: name.into(),
            filter,
            call: Some(call),
        });
    }
    for expression in EXPRESSIONS {
        subjects.push(Subject {
            name: format!("`{expression}`"),
            filter: from_tcpdump(expression)?,
            call: None,
        });
    }
    Ok(subjects)
}

/// Finds the filter in the program's data, by the test of the architecture that starts it.
pub fn from_sshd(pair: &Pair) -> Result<Filter> {
    let program = fs::read(Sshd::fetch(&pair.cache, pair.arch)?.program()).into_diagnostic()?;
    let start = [(0x20, 0, 4), (0x15, 1, pair.abi().audit_arch())];
    let start = start.map(|(code, jt, k)| Record { code, jt, jf: 0, k });
    let start = Filter::from(Vec::from(start)).to_bytes();
    let offset = program.windows(start.len()).position(|it| it == start);
    // Any shorter piece ends in no return, or has a jump that leaves it.
    offset
        .and_then(|offset| {
            (1..surety_core::MAX_INSTRUCTIONS)
                .map_while(|length| program[offset..].get(..length * Record::SIZE))
                .filter_map(|bytes| Filter::from_bytes(bytes).ok())
                .find(|filter| filter.check(Kind::Seccomp).is_ok())
        })
        .ok_or_else(|| miette!("found no filter in sshd"))
}

fn from_tcpdump(expression: &str) -> Result<Filter> {
    let listing = TCPDUMP.run(|it| it.args(["-y", "EN10MB", "-ddd", expression]))?;
    let record = |line: &str| {
        let mut fields = line.split(' ');
        Some(Record {
            code: fields.next()?.parse().ok()?,
            jt: fields.next()?.parse().ok()?,
            jf: fields.next()?.parse().ok()?,
            k: fields.next()?.parse().ok()?,
        })
    };
    let records: Option<Vec<_>> = listing.lines().skip(1).map(record).collect();
    (records.map(Filter::from)).ok_or_else(|| miette!("tcpdump printed {listing}"))
}
