//! The two things to compare, each with its own options for reading.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use libc::pid_t;
use miette::{Result, ensure};
use surety_core::Abi;
use surety_policy::diff::Subject;
use surety_policy::wording::comma_separated;
use surety_policy::{Source, compiled};

use crate::input::{self, ReadOptions};
use crate::messages;
use crate::subject::{of_file, of_process, pid_parser};

const SIDES: [&str; 2] = ["old", "new"];

/// The old side and the new. Clap's derive knows neither the order of `--pid` among the files, nor
/// how to repeat a set of options under a prefix.
pub struct Operands {
    places: Vec<Place>,
    options: [Vec<OsString>; 2],
}

struct Operand<'a> {
    place: &'a Place,
    /// The options for reading it, as they would be typed for a command with one input.
    options: &'a [OsString],
}

#[derive(PartialEq)]
enum Place {
    File(PathBuf),
    Process(pid_t),
}

fn reading() -> Command {
    ReadOptions::augment_args(Command::new("surety diff")).no_binary_name(true)
}

fn prefixed(side: &str, option: &Arg) -> String {
    format!("{side}-{}", option.get_long().expect("it is an option"))
}

impl Args for Operands {
    fn augment_args(command: Command) -> Command {
        let file = |name, help| {
            Arg::new(name)
                .value_parser(value_parser!(PathBuf))
                .help(help)
        };
        let command = command
            .arg(file("OLD", "A policy or filter, or - for standard input"))
            .arg(file("NEW", "The policy or filter to compare it with"))
            .arg(
                Arg::new("pid")
                    .long("pid")
                    .value_name("PID")
                    .action(ArgAction::Append)
                    .value_parser(pid_parser())
                    .help("A running process's filters, as OLD or NEW by its place on the line"),
            );
        let mut command = ReadOptions::augment_args(command);
        for option in reading().get_arguments() {
            for name in SIDES.map(|side| prefixed(side, option)) {
                command = command.arg(option.clone().id(&name).long(name).short(None).hide(true));
            }
        }
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Operands {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut places = Vec::new();
        for id in ["OLD", "NEW"] {
            let file = matches.get_one(id).cloned().map(Place::File);
            places.extend(matches.index_of(id).zip(file));
        }
        let pids = matches.get_many("pid").into_iter().flatten().copied();
        let indices = matches.indices_of("pid").into_iter().flatten();
        places.extend(indices.zip(pids.map(Place::Process)));
        places.sort_by_key(|&(index, _)| index);
        Ok(Operands {
            places: places.into_iter().map(|(_, place)| place).collect(),
            options: SIDES.map(|side| options(matches, side)),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|operands| *self = operands)
    }
}

/// The shared options and then the side's own, which add to a list and replace anything else.
fn options(matches: &ArgMatches, side: &str) -> Vec<OsString> {
    let mut words = Vec::new();
    for option in reading().get_arguments() {
        let long = format!("--{}", option.get_long().expect("it is an option"));
        for id in [option.get_id().as_str(), &prefixed(side, option)] {
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            for value in matches.get_raw(id).into_iter().flatten() {
                let mut word = OsString::from(&long);
                if option.get_action().takes_values() {
                    word.extend(["=".as_ref(), value]);
                }
                words.push(word);
            }
        }
    }
    words
}

/// A side whose policy, if it has one, has yet to be read.
enum Loaded {
    Compiled(Box<Subject>),
    Policy(Source),
}

impl Operands {
    /// Filters come first, since one for another machine says which ABIs a policy is meant for.
    pub fn read(&self) -> Result<[Subject; 2]> {
        let count = self.places.len();
        ensure!(
            count == 2,
            "diff compares two inputs, each a file or a --pid, not {count}"
        );
        ensure!(
            self.places.iter().any(|it| *it != Place::File("-".into())),
            "only one side can come from standard input"
        );
        let [old, new] = [0, 1].map(|side| Operand {
            place: &self.places[side],
            options: &self.options[side],
        });
        let loaded = [old.load()?, new.load()?];
        let [for_new, for_old] = loaded.each_ref().map(|side| match side {
            Loaded::Compiled(subject) => subject.abis_of_another_machine(),
            Loaded::Policy(_) => Vec::new(),
        });
        let [first, second] = loaded;
        Ok([old.finish(first, &for_old)?, new.finish(second, &for_new)?])
    }
}

impl Operand<'_> {
    fn reading(&self, abis: &[Abi]) -> ReadOptions {
        let more = abis.iter().map(|abi| format!("--arch={abi}").into());
        let words = self.options.iter().cloned().chain(more);
        let matches = reading()
            .args_override_self(true)
            .try_get_matches_from(words);
        (matches.and_then(|it| ReadOptions::from_arg_matches(&it))).expect("they parsed once")
    }

    fn load(&self) -> Result<Loaded> {
        let reading = self.reading(&[]);
        let compiled = match *self.place {
            Place::Process(pid) => of_process(&reading, pid)?,
            Place::File(ref path) => {
                let source = input::load(path)?;
                if !compiled::is_filter(&source, &reading.options()) {
                    return Ok(Loaded::Policy(source));
                }
                of_file(&reading, source)?
            }
        };
        Ok(Loaded::Compiled(Box::new(compiled)))
    }

    fn finish(&self, loaded: Loaded, suggested: &[Abi]) -> Result<Subject> {
        let source = match loaded {
            Loaded::Compiled(subject) => return Ok(*subject),
            Loaded::Policy(source) => source,
        };
        let is_arch = |word: &OsString| word.as_encoded_bytes().starts_with(b"--arch=");
        let abis = if self.options.iter().any(is_arch) {
            &[]
        } else {
            suggested
        };
        if !abis.is_empty() {
            let abis = comma_separated(abis);
            messages::warn(format!(
                "reading the policy for {abis}, as the filter is; choose with --arch"
            ));
        }
        of_file(&self.reading(abis), source)
    }
}
