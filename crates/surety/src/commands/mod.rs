//! The subcommands, one in each file.

mod check;
mod compile;
mod disasm;
mod eval;
mod helper;
mod run;

use clap::{Subcommand, ValueEnum};
use miette::Result;
use surety_core::Kind;

/// Exit statuses. The last three are `run`'s, as `env` has them.
#[derive(Clone, Copy)]
pub enum Status {
    Yes = 0,
    No = 1,
    Trouble = 2,
    NotLaunched = 125,
    CannotExecute = 126,
    NotFound = 127,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a policy into a seccomp filter
    Compile(compile::Compile),
    /// Run a command under a policy or filter
    Run(run::Run),
    /// Show what a policy or filter does with one system call, and why
    Eval(eval::Eval),
    /// Say whether Linux accepts a filter, and if not, why
    Check(check::Check),
    /// List a filter's instructions, with the names of calls and actions
    Disasm(disasm::Disasm),
    /// Compile filters for a kernel that has Surety's JIT
    Helper(helper::Helper),
}

impl Command {
    pub fn execute(self) -> Result<Status> {
        match self {
            Command::Compile(command) => command.execute(),
            Command::Run(command) => command.execute(),
            Command::Eval(command) => command.execute(),
            Command::Check(command) => command.execute(),
            Command::Disasm(command) => command.execute(),
            Command::Helper(command) => command.execute(),
        }
    }
}

/// The values of `--kind`.
#[derive(Clone, Copy, ValueEnum)]
enum FilterKind {
    /// A filter on system calls
    Seccomp,
    /// A filter on packets
    Socket,
}

impl FilterKind {
    fn name(self) -> &'static str {
        match self {
            FilterKind::Seccomp => "seccomp",
            FilterKind::Socket => "socket",
        }
    }
}

impl From<FilterKind> for Kind {
    fn from(kind: FilterKind) -> Kind {
        match kind {
            FilterKind::Seccomp => Kind::Seccomp,
            FilterKind::Socket => Kind::Socket,
        }
    }
}
