//! `surety run`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::process;

use clap::{ArgGroup, Args};
use miette::{IntoDiagnostic, Result, bail, ensure, miette};
use surety_core::{Abi, Action, Call, Filter};
use surety_linux::InstallError;
use surety_linux::explain::{self, Watch};
use surety_linux::launch::{Agent, Launch, LaunchError};
use surety_policy::wording::comma_separated;
use surety_policy::{Input, Resolved, format_action, printable};

use crate::denials::Style;
use crate::input::{self, ReadOptions};
use crate::status::Status;
use crate::{messages, output};

#[derive(Args)]
#[command(
    group = ArgGroup::new("reports").multiple(true),
    after_help = "Exit status: the command's; 125 if the filter cannot be installed, \
    126 if the command cannot be executed, 127 if it is not found."
)]
pub struct Run {
    /// The policy or filter, or - for standard input
    input: PathBuf,
    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    /// The Unix socket of the agent that answers `notify`, in place of a profile's listenerPath
    #[arg(long, value_name = "SOCKET")]
    listener: Option<PathBuf>,
    /// Print each denied call and the rule that denied it, to standard error or to the end of FILE
    #[arg(long, value_name = "FILE", require_equals = true, group = "reports")]
    explain: Option<Option<PathBuf>>,
    /// Install no filter, and report what it would deny
    #[arg(long, group = "reports", conflicts_with = "listener")]
    permissive: bool,
    /// Explain in JSON, with one object on each line
    #[arg(long, requires = "reports")]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

impl Run {
    pub fn execute(self) -> Result<Status> {
        let input = self.reading.read(&input::load(&self.input)?)?;
        let filter = enforceable_filter(&input)?;
        let launch = Launch::new(&self.command).into_diagnostic()?;
        let program = printable(&launch.program());
        if self.permissive {
            self.watch(&input, Some(launch.exec_call()))?;
            launch.exec_unconfined(&format!("cannot execute {program}"));
        }
        let socket = self.socket(&input, &filter)?;
        let verdict = input.verdict(launch.exec_call())?;
        let complaint = match verdict.action {
            action if action.runs() || action == Action::Notify => {
                format!("cannot execute {program}")
            }
            // A tracer may let it through. Without one it fails.
            Action::Trace(_) => format!("cannot execute {program} (execve is left to a tracer)"),
            action => {
                let denial = miette!(
                    help = verdict.cause.to_string(),
                    "cannot execute {program}: {} forbids execve itself, with {}",
                    input.name,
                    format_action(Abi::HOST, action),
                );
                messages::error(denial.as_ref());
                return Ok(Status::CannotExecute);
            }
        };
        if self.explain.is_some() {
            self.watch(&input, None)?;
        }
        let agent = socket.map(|it| self.connect(it, &input)).transpose()?;
        let Err(error) = launch.exec(&filter, input.flags(), agent, &complaint);
        match &error {
            LaunchError::Install(InstallError::Refused(cause))
                if cause.kind() == ErrorKind::OutOfMemory =>
            {
                bail!(
                    help = "the filters already installed may have used up Linux's limit on their total length",
                    "{error}"
                )
            }
            _ => bail!("{error}"),
        }
    }

    fn watch(&self, input: &Input, unfiltered_exec: Option<Call>) -> Result<()> {
        let path = self.explain.as_ref().and_then(Option::as_deref);
        let how = Watch {
            report: path.map(output::open_log).transpose()?,
            unfiltered_exec,
        };
        let style = Style {
            as_json: self.json,
            is_permissive: self.permissive,
        };
        explain::start(input, how, |notice| style.print(notice))
    }

    /// Where the listener goes. As under a runtime, a filter that never notifies has none.
    fn socket<'a>(&'a self, input: &'a Input, filter: &Filter) -> Result<Option<&'a Path>> {
        let socket = self.listener.as_deref().or(input.listener_path());
        ensure!(
            socket.is_some() || !filter.notifies(),
            help = "name its agent's socket with --listener, or as the profile's listenerPath",
            "{}: `notify` needs a listener",
            input.name
        );
        Ok(socket.filter(|_| filter.notifies()))
    }

    fn connect(&self, socket: &Path, input: &Input) -> Result<Agent> {
        let file = path::absolute(&self.input).into_diagnostic()?;
        let state = input.process_state(process::id(), file.parent().unwrap_or(&file));
        let name = printable(&socket.to_string_lossy());
        Agent::connect(socket, state)
            .map_err(|error| miette!("cannot reach the agent at {name}: {error}"))
    }
}

/// The input's filter, unless running under it would not do what the input asks.
fn enforceable_filter(input: &Input) -> Result<Filter> {
    let (name, host) = (&input.name, Abi::HOST);
    if let Some(abis) = input.policy().map(Resolved::abis) {
        ensure!(
            abis.contains(&host),
            help = format!("--arch {host} reads it for this machine"),
            "{name}: the policy does not cover {host}, this machine's ABI, but {}",
            comma_separated(abis)
        );
    }
    let filter = input.seccomp_filter()?;
    let order = filter.byte_order();
    ensure!(
        order == host.byte_order(),
        "{name}: the filter is for a {order} machine"
    );
    Ok(filter)
}
