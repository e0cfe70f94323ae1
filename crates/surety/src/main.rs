//! The `surety` command.

// Rust's own start-up ignores SIGPIPE and opens /dev/null on closed standard descriptors. `run`
// would hand both on to its command.
#![no_main]

mod capture;
mod cases;
mod commands;
mod compiled;
mod diff;
mod elsewhere;
mod emit;
mod explain;
mod flags;
mod helper;
mod input;
mod launch;
mod learn;
mod listing;
mod memory;
mod messages;
mod native;
mod numbers;
mod output;
mod overwrite;
mod process_filters;
mod program;
mod setting;
mod trace;
mod trouble;
mod verdict;

use std::ffi::c_int;

use clap::Parser;

use commands::{Command, Status};

/// Compile system call policies into proved seccomp filters, and enforce them
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 yes, 1 no, 2 trouble.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    memory::run_to_exit(|| execute() as c_int)
}

fn execute() -> Status {
    let trouble = trouble::status();
    match Arguments::try_parse() {
        Ok(arguments) => arguments.command.execute().unwrap_or_else(|error| {
            messages::error(error.as_ref());
            trouble
        }),
        Err(usage) => {
            messages::usage::<Arguments>(&usage);
            if usage.use_stderr() {
                trouble
            } else {
                Status::Yes
            }
        }
    }
}
