//! The subcommands, one in each file.

mod check;
mod compile;
mod convert;
mod diff;
mod disasm;
mod eval;
mod filter;
mod helper;
mod jit;
mod kernel;
mod learn;
mod libseccomp;
mod lint;
mod manuals;
mod run;
mod test;

use clap::{CommandFactory, Parser, Subcommand};
use miette::Result;

use crate::status::Status;

/// Compile system call policies into proved seccomp filters, and enforce them
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 yes, 1 no, 2 trouble.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a policy into a seccomp filter
    Compile(compile::Compile),
    /// Run a command under a policy or filter
    Run(run::Run),
    /// Write a policy that allows what a command does, or what a log records
    Learn(learn::Learn),
    /// Show what a policy or filter does with one system call, and why
    Eval(eval::Eval),
    /// Prove that two policies or filters mean the same, or list what changed
    Diff(diff::Diff),
    /// Prove claims about a policy or filter, or show calls that break them
    Test(test::Test),
    /// Find rules that do nothing, that can be got around, or that break programs
    Lint(lint::Lint),
    /// Write a policy or filter in another format that is proved to mean the same
    Convert(convert::Convert),
    /// Say whether Linux accepts a filter, and if not, why
    Check(check::Check),
    /// List a filter's instructions, with the names of calls and actions
    Disasm(disasm::Disasm),
    /// Compile a policy or filter into machine code
    Jit(jit::Jit),
    /// Copy the packets of a capture that a filter matches
    Filter(filter::Filter),
    /// Give unmodified programs proved filters, through a stand-in for libseccomp
    #[command(subcommand)]
    Libseccomp(libseccomp::Libseccomp),
    /// Compile filters for a kernel that has Surety's JIT
    Helper(helper::Helper),
    /// Build Linux with Surety's features, and run and test it in QEMU
    #[command(subcommand)]
    Kernel(kernel::Kernel),
    /// Print a script that completes these commands in a shell
    Completions(manuals::Completions),
    /// Write a man page for each command
    #[command(hide = true)]
    ManPages(manuals::ManPages),
}

impl Command {
    pub fn execute(self) -> Result<Status> {
        match self {
            Command::Compile(command) => command.execute(),
            Command::Run(command) => command.execute(),
            Command::Learn(command) => command.execute(),
            Command::Eval(command) => command.execute(),
            Command::Diff(command) => command.execute(),
            Command::Test(command) => command.execute(),
            Command::Lint(command) => command.execute(),
            Command::Convert(command) => command.execute(),
            Command::Check(command) => command.execute(),
            Command::Disasm(command) => command.execute(),
            Command::Jit(command) => command.execute(),
            Command::Filter(command) => command.execute(),
            Command::Libseccomp(command) => command.execute(),
            Command::Helper(command) => command.execute(),
            Command::Kernel(command) => command.execute(),
            Command::Completions(command) => command.execute(Arguments::command()),
            Command::ManPages(command) => command.execute(Arguments::command()),
        }
    }
}
