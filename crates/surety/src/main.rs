//! The `surety` command.

// Rust's own start-up ignores SIGPIPE and opens /dev/null on closed standard descriptors. `run`
// would hand both on to its command.
#![no_main]

mod capture;
mod commands;
mod denials;
mod input;
mod kind;
mod memory;
mod messages;
mod operands;
mod output;
mod overwrite;
mod status;
mod subject;
mod trouble;

use std::ffi::c_int;

use clap::Parser;

use commands::Arguments;
use status::Status;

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
