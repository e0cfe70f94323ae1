//! `surety libseccomp`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use libc::pid_t;
use miette::{IntoDiagnostic, Result, WrapErr, ensure, miette};
use serde_json::{Value, json};
use surety_linux::launch::Launch;
use surety_linux::{filtered_processes, process_filters, process_name, stand_in};
use surety_policy::printable;

use crate::status::Status;
use crate::subject::pid_parser;
use crate::{messages, output};

#[derive(Subcommand)]
pub enum Libseccomp {
    /// Run a command, and all that it starts, with the stand-in in place of libseccomp
    Run(Run),
    /// Say which library new programs get, or which built the filters of running ones
    Status(Report),
}

#[derive(Args)]
#[command(
    after_help = "Exit status: the command's; 125 if the library cannot be put in place, \
    126 if the command cannot be executed, 127 if it is not found."
)]
pub struct Run {
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    /// The stand-in, if it is not the one that came with this program
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
}

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 if the library, or every filter listed, is Surety's; else 1."
)]
pub struct Report {
    /// Report on this process. It stops for a moment
    #[arg(long, value_parser = pid_parser())]
    pid: Vec<pid_t>,
    /// Report on every process that has a filter
    #[arg(long, conflicts_with = "pid")]
    all: bool,
    /// Report in JSON
    #[arg(long)]
    json: bool,
}

impl Libseccomp {
    pub fn execute(self) -> Result<Status> {
        match self {
            Libseccomp::Run(command) => command.execute(),
            Libseccomp::Status(command) => command.execute(),
        }
    }
}

fn installed() -> Result<Vec<PathBuf>> {
    let found = stand_in::installed()
        .into_diagnostic()
        .wrap_err("cannot ask ldconfig for libseccomp")?;
    ensure!(!found.is_empty(), "this system has no libseccomp.so.2");
    Ok(found)
}

impl Run {
    fn execute(self) -> Result<Status> {
        let library = self
            .library
            .map_or_else(stand_in::library, Ok)
            .map_err(|_| {
                miette!(
                    help = "`make` builds it and the Debian package has it; or give --library",
                    "the stand-in for libseccomp is not installed"
                )
            })?;
        let name = printable(&library.to_string_lossy());
        let is_right = stand_in::is_stand_in(&library)
            .map_err(|error| miette!("cannot read {name}: {error}"))?;
        ensure!(is_right, "{name} is not Surety's stand-in for libseccomp");
        let launch = Launch::new(&self.command).into_diagnostic()?;
        stand_in::cover(&library, &installed()?).map_err(|error| {
            miette!(
                help = "it takes root, or a system that lets users make user namespaces",
                "cannot put {name} in place: {error}"
            )
        })?;
        launch.exec_as_it_is(&format!("cannot execute {}", printable(&launch.program())))
    }
}

fn builder(is_surety: bool) -> &'static str {
    if is_surety { "surety" } else { "other" }
}

impl Report {
    fn execute(self) -> Result<Status> {
        let (is_surety, text, report) = match self.all || !self.pid.is_empty() {
            true => self.on_processes()?,
            false => on_system()?,
        };
        match self.json {
            true => output::print_json(&report)?,
            false => output::print(&text)?,
        }
        Ok(if is_surety { Status::Yes } else { Status::No })
    }

    fn on_processes(&self) -> Result<(bool, String, Value)> {
        let pids = if self.all {
            filtered_processes()?
        } else {
            self.pid.clone()
        };
        let (mut are_all, mut text, mut reports) = (true, String::new(), Vec::new());
        for pid in pids {
            let name = process_name(pid);
            let filters = match process_filters(pid) {
                Err(_) if self.all && process_name(pid).is_none() => continue,
                Err(error) if self.all => {
                    messages::warn(error.to_string());
                    are_all = false;
                    continue;
                }
                filters => filters?,
            };
            let signed = filters.iter().filter(|it| it.is_signed()).count();
            are_all &= signed == filters.len();
            let shown = printable(name.as_deref().unwrap_or_default());
            text += &format!(
                "{pid} {shown}: {signed} of {} filters from Surety's libseccomp\n",
                filters.len()
            );
            let each = filters.iter().map(
                |it| json!({ "builder": builder(it.is_signed()), "length": it.records().len() }),
            );
            reports.push(json!({ "pid": pid, "name": name, "filters": Vec::from_iter(each) }));
        }
        Ok((are_all, text, json!({ "processes": reports })))
    }
}

fn on_system() -> Result<(bool, String, Value)> {
    let library = installed()?.remove(0);
    let is_surety = stand_in::is_stand_in(&library).into_diagnostic()?;
    let (path, whose) = (
        library.to_string_lossy(),
        if is_surety {
            "Surety's"
        } else {
            "the system's"
        },
    );
    let text = format!(
        "new programs get {whose} libseccomp: {}\n",
        printable(&path)
    );
    Ok((
        is_surety,
        text,
        json!({ "builder": builder(is_surety), "library": path }),
    ))
}
