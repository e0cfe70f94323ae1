//! A tracer that asks the core about each call of a command, and tells of the denials.
//!
//! The filter alone enforces, so a command whose tracer dies is confined as before.

mod judge;
mod tally;

use std::collections::HashMap;
use std::ffi::c_int;
use std::fs::File;

use miette::Result;
use surety_core::Call;
use surety_policy::Input;

pub use crate::trace::Described;
use crate::trace::{self, Event, Follower, Rewound, Tracee};
use judge::Judge;
pub use tally::Notice;
use tally::Tally;

/// These interrupt a call with or without a tracer.
const JOB_CONTROL: [c_int; 5] = [
    libc::SIGSTOP,
    libc::SIGTSTP,
    libc::SIGTTIN,
    libc::SIGTTOU,
    libc::SIGCONT,
];

/// How a command is watched.
#[derive(Default)]
pub struct Watch {
    /// What the tracer is to have as its standard error.
    pub report: Option<File>,
    /// If no filter is installed: the call that starts the command, which is then judged too.
    pub unfiltered_exec: Option<Call>,
}

/// Starts to explain what `input` does to the command that the caller is about to become.
///
/// It forks, so the process must have only one thread. `tell` runs in the tracer, which has only
/// standard error open, and exits when the command has ended. The first process of a PID namespace
/// is itself the tracer and passes its signals on, and this then returns in a child.
pub fn start(input: &Input, how: Watch, tell: impl FnMut(Notice)) -> Result<()> {
    let exec = how.unfiltered_exec;
    trace::start_tracer(how.report, |follower| {
        watch(follower, Judge::new(input), exec, tell)
    })
}

fn watch(
    follower: &mut Follower,
    mut judge: Judge<'_>,
    unfiltered_exec: Option<Call>,
    mut tell: impl FnMut(Notice),
) {
    let mut tally = Tally::default();
    if let Some((call, verdict)) = unfiltered_exec.and_then(|it| Some((it, judge.denial(it)?))) {
        tally.denial(Tracee(follower.command()), call, &verdict, &mut tell);
    }
    let mut rewound: HashMap<Tracee, Rewound> = HashMap::new();
    while !follower.is_done() {
        let stepped = follower.step(|event| match event {
            Event::Call(caller, call) => {
                let is_replaced =
                    (rewound.remove(&caller)).is_some_and(|it| it.put_back(call).unwrap_or(false));
                if !is_replaced
                    && let Some(verdict) = judge.denial(call)
                    && !judge.is_probe(caller, &call, &verdict)
                {
                    tally.denial(caller, call, &verdict, &mut tell);
                }
            }
            // Only under a tracer does a signal that is ignored interrupt a sleep.
            Event::Signal(receiver, signal)
                if unfiltered_exec.is_none() && !JOB_CONTROL.contains(&signal) =>
            {
                // It fails only if the thread has been killed.
                let avoided =
                    trace::avoid_restart_call(receiver, |call| judge.denial(call).is_none());
                rewound.extend(avoided.ok().flatten().map(|it| (receiver, it)));
            }
            Event::Ending => tally.count_repeats(&mut tell),
            Event::Signal(..) => {}
        });
        if let Err(error) = stepped {
            tell(Notice::Failure(error));
            break;
        }
    }
    tally.count_repeats(&mut tell);
}
