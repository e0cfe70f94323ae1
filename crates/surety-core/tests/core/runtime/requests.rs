//! Requests for every service, with the replies of the runtime that ships.

use std::io::Write;
use std::path::Path;
use std::{env, fs, io};

use fastrand::Rng;
use surety_core::diff::{Claim, Demand, Region, Tested, diff, diff_within, verdicts};
use surety_core::elaborate::Operator;
use surety_core::inet_diag::Bytecode;
use surety_core::{Abi, Action, Filter, Kind, Relation, compile, elaborate, hive, jit, sat};
use surety_policy::{Options, Source, libseccomp, tables};
use surety_sys::recording::{Exchange, record};

use crate::random::policies::Generator;
use crate::random::{bytecode, filters, pick, seeds};

fn jit_options(rng: &mut Rng) -> jit::Options {
    jit::Options {
        return_thunk: rng.bool(),
        blinding: rng.bool().then(|| rng.u64(..)),
        ..jit::Options::new(pick(rng, &jit::Target::ALL))
    }
}

fn use_policies(rng: &mut Rng) {
    let mut generator = Generator::new(rng.fork(), 6);
    let [old, new] = [(); 2].map(|()| generator.policy(&Abi::ALL, 4));
    let calls = [(); 4].map(|()| generator.call(&old, &Abi::ALL));
    let filter = compile(&old).unwrap();
    old.decide_each(&calls).unwrap();
    old.default.runs();
    old.default.code();
    old.weight().unwrap();
    for rule in &old.sections[0].rules {
        let fcntl = tables::call_by_name(Abi::X86_64, "fcntl").unwrap();
        let prototype = tables::prototype(Abi::X86_64, fcntl);
        elaborate::narrow(Abi::X86_64, &prototype, &rule.condition).unwrap();
    }
    filter.run_on_calls(&calls).unwrap();
    filter.cache_allows(0xc000_003e, rng.u32(..24)).unwrap();
    diff_within(20_000, &old, &new).unwrap();
    verdicts((&old).into(), (&filter).into(), &calls).unwrap();
}

fn use_filters(rng: &mut Rng) {
    let kind = pick(rng, &[Kind::Seccomp, Kind::Socket]);
    let filter = Filter::from(filters::doubtful(rng, kind));
    filter.instructions();
    let _ = filter.check(kind);
    if let Ok(code) = filter.jit(kind, &jit_options(rng)) {
        code.outline();
        let _ = code.link(rng.u64(..) & !3, |_| 1 << 63);
    }

    let sockets = [(); 3].map(|()| bytecode::socket(rng));
    let bytecode = Bytecode::from(bytecode::doubtful(
        rng,
        &[2, 3, 4, 5, 7, 8, 9, 10],
        &sockets,
    ));
    bytecode.operations();
    let _ = bytecode.audit(rng.bool());
    let _ = bytecode.run(&sockets);
    let _ = bytecode.jit(&jit_options(rng));
}

/// Two filters that kill if the first argument is 7. The first finds that out by adding.
fn use_the_solver() {
    let kills_at = |steps: &[_], value| {
        let test = crate::branch(0x15, value, 0, 1);
        let end = [test, crate::record(6, 0), crate::record(6, 0x7fff_0000)];
        crate::filter(&[&[crate::record(0x20, 16)], steps, &end].concat())
    };
    let adds = kills_at(&[crate::record(0x04, 1)], 8);
    for compares in [kills_at(&[], 7), kills_at(&[], 9)] {
        let mut found = diff(&adds, &compares).unwrap();
        let _ = found.settle((&adds).into(), (&compares).into(), sat::Budget::default());
        let query = sat::Query {
            first: std::slice::from_ref(&adds),
            second: &[compares],
            change: sat::Change::Differs,
            within: &[Region::ALL],
            skipped: &[],
        };
        query.solve(sat::Budget::default()).unwrap();
    }
    for (value, holds) in [(7, true), (8, false)] {
        let scope = format!("default allow\ntrap close if fd == {value}\n");
        let scope = surety_policy::read(&Source::new("s.scpl", scope), &Options::default());
        let mut claim = Claim {
            scope: scope.unwrap().policy,
            demand: Demand::Denied,
        };
        claim.scope.foreign = Action::Allow;
        let tested = claim.test((&adds).into()).unwrap();
        assert_eq!(tested == Tested::Holds, holds);
        assert_eq!(matches!(tested, Tested::Broken(_)), !holds);
    }
}

fn use_a_context() {
    let test = |index, operator, value| elaborate::Test {
        index,
        operator,
        value,
    };
    let entry = |origin, action, condition| elaborate::Clause {
        calls: vec![41..=41, 359..=359],
        routes: Vec::new(),
        condition,
        answer: elaborate::Answer { action, origin },
    };
    let entries = vec![
        entry(
            1,
            Action::Log,
            vec![test(0, Operator::Plain(Relation::Lt), 9)],
        ),
        entry(2, Action::Trap(0), vec![test(0, Operator::Masked(6), 2)]),
    ];
    let part = |abi| {
        (
            libseccomp::setting(abi, [41, 359].into_iter()),
            entries.clone(),
        )
    };
    let context = elaborate::Context {
        parts: [Abi::X86_64, Abi::X86].map(part).into(),
        default: Action::Allow,
        foreign: Action::KillThread,
        skipped: Action::Errno(1),
    };
    assert!(context.compile(&[]).unwrap().is_signed());
}

/// A loop that pays, with an exit and without one.
fn use_the_checker() {
    let code = [0xd100_139c_u32, 0xb6ff_fffc, 5, 0xd65f_0360].map(u32::to_le_bytes);
    for length in [3, 4] {
        let program = hive::Program {
            code: code[..length].as_flattened(),
            entries: &[0],
            helpers: 1,
            fields: 64,
        };
        assert_eq!(program.check().is_ok(), length == 4);
    }
}

fn use_file(source: &Source, options: &Options) {
    if let Ok(resolved) = surety_policy::read(source, options) {
        let filter = compile(&resolved.policy).unwrap();
        let options = jit::Options::new(jit::Target::Aarch64);
        filter.jit(Kind::Seccomp, &options).unwrap();
    }
}

/// Each request also comes with a byte changed, which often makes it malformed.
pub fn random() -> Vec<Exchange> {
    let mut exchanges = record(|| {
        for (_, mut rng) in seeds(20) {
            use_policies(&mut rng);
            use_filters(&mut rng);
        }
        use_a_context();
        use_the_checker();
        surety_sys::call(b"\x04\0\0\0abis").unwrap();
        let text = "default allow\nerrno(EPERM) socket if family != AF_UNIX\n";
        use_file(&Source::new("sockets.scpl", text), &Options::default());
    });
    let mut rng = Rng::with_seed(0);
    let spoiled = Vec::from_iter(exchanges.iter().flat_map(|it| {
        let mut request = it.request.clone();
        let at = rng.usize(..request.len());
        request[at] ^= 1 << rng.u8(..8);
        record(|| drop(surety_sys::call(&request)))
    }));
    exchanges.extend(spoiled);
    exchanges.extend(record(use_the_solver));
    exchanges
}

/// Reads, compiles and translates each policy of the corpus.
pub fn corpus() -> Vec<Exchange> {
    let Some(corpus) = env::var_os("SURETY_CORPUS").filter(|it| !it.is_empty()) else {
        // Unlike `eprintln!`, this gets past the harness's capture.
        let notice = b"skipping the corpus's requests: SURETY_CORPUS is not set\n";
        io::stderr().write_all(notice).unwrap();
        return Vec::new();
    };
    let exchanges = record(|| {
        for folder in ["oci", "k8s-spo", "kafel", "minijail/x86_64", "systemd"] {
            for entry in fs::read_dir(Path::new(&corpus).join("policies").join(folder)).unwrap() {
                let source = Source::from_path(entry.unwrap().path()).unwrap();
                use_file(&source, &Options::default());
            }
        }
    });
    assert!(exchanges.len() > 60, "only {}", exchanges.len());
    exchanges
}
