//! `surety-helper`, which is `surety helper` without the rest of Surety.

use std::convert::Infallible;
use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use surety_helper::{Error, serve_built_in, serve_device};

const USAGE: &str = "\
Compile filters for a kernel that has Surety's JIT

Usage: surety-helper

Options:
  -h, --help     Print help
  -V, --version  Print version

It runs until it is killed. Installed filters outlive it.";

const REFUSED: u8 = 1;
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args_os().skip(1));
    let warn = |warning| say(io::stderr(), &format!("warning: {warning}"));
    match Vec::from_iter(arguments.iter().map(|it| it.to_str()))[..] {
        [] => end(serve_device(warn)),
        [Some("--built-in")] => end(serve_built_in(warn)),
        [Some("-h" | "--help")] => answer(USAGE),
        [Some("-V" | "--version")] => answer(concat!("surety-helper ", env!("CARGO_PKG_VERSION"))),
        _ => {
            complain("unexpected argument", Some("usage: surety-helper"));
            ExitCode::from(TROUBLE)
        }
    }
}

fn end(Err(error): Result<Infallible, Error>) -> ExitCode {
    complain(&error.to_string(), error.advice());
    ExitCode::from(if error.is_refusal() { REFUSED } else { TROUBLE })
}

fn answer(text: &str) -> ExitCode {
    say(io::stdout(), text);
    ExitCode::SUCCESS
}

fn complain(cause: &str, advice: Option<&str>) {
    let advice = advice
        .map(|it| format!("\n  help: {it}"))
        .unwrap_or_default();
    say(io::stderr(), &format!("error: {cause}{advice}"));
}

/// A log that cannot be written must not end the helper, as it would with `eprintln!`.
fn say(mut stream: impl Write, text: &str) {
    let _ = stream.write_all(format!("{text}\n").as_bytes());
}
