//! Takes the calls of one program from logs.

use std::collections::BTreeMap;
use std::io::Read;

use miette::{Result, bail, ensure, miette};
use surety_core::Abi;
use surety_policy::log::Log;
use surety_policy::printable;
use surety_policy::wording::{comma_separated, counted};

use super::Console;
use super::observations::Observations;

/// How many calls that a policy could tell apart a log may hold.
const MOST_KINDS: usize = 1 << 17;
/// How many programs are counted, to name those that could be chosen.
const MOST_PROGRAMS: usize = 40;

/// Logs to learn from.
pub struct Logs<'a> {
    /// Each one's name and content.
    pub files: Vec<(String, Box<dyn Read>)>,
    /// The programs to take lines from. Without any, there must be only one, or one `strace`.
    pub programs: &'a [String],
    /// The ABI of the lines that name none.
    pub abi: Abi,
}

impl Logs<'_> {
    pub(super) fn read(self, observations: &mut Observations, console: &dyn Console) -> Result<()> {
        let (mut lines_of, mut audited) = (BTreeMap::<String, u64>::new(), Vec::new());
        let (mut summaries, mut total) = (Vec::new(), 0);
        for (name, reader) in self.files {
            let name = printable(&name);
            let (mut taken, mut foreign, mut other) = (0u64, 0u64, 0u64);
            for line in Log::new(reader, self.abi) {
                let Some(logged) = line.map_err(|error| miette!("cannot read {name}: {error}"))?
                else {
                    other += 1;
                    continue;
                };
                if let Some(program) = logged.program() {
                    if !lines_of.contains_key(program) && lines_of.len() < MOST_PROGRAMS {
                        lines_of.insert(program.into(), 0);
                    }
                    if let Some(count) = lines_of.get_mut(program) {
                        *count += 1;
                    }
                    // A trace holds one command, but audit records come from the whole machine.
                    let is_audited = logged.file.is_some() && logged.thread_name.is_some();
                    if is_audited && audited.len() < 2 && !audited.iter().any(|it| it == program) {
                        audited.push(program.to_owned());
                    }
                }
                if !self.programs.is_empty() && !self.programs.iter().any(|it| logged.is_from(it)) {
                    foreign += 1;
                    continue;
                }
                taken += 1;
                observations.record_logged(&logged);
                ensure!(
                    observations.kinds() <= MOST_KINDS,
                    "{name}: more than {MOST_KINDS} calls differ in ways that the policy would have to list"
                );
            }
            ensure!(
                taken + foreign > 0,
                help = "a log holds audit records of type 1326, the output of strace, or the reports of `surety run`; unpack it first if it is compressed",
                "{name}: none of its lines records a system call"
            );
            total += taken;
            let foreign = (foreign > 0).then(|| format!(" and {foreign} of other programs"));
            summaries.push(format!(
                "{name}: read {}, and passed over {} of other kinds{}",
                counted(taken, "call"),
                counted(other, "line"),
                foreign.unwrap_or_default()
            ));
        }
        let each = lines_of
            .iter()
            .map(|(name, count)| format!("{} ({count})", printable(name)));
        let help = format!("choose with --program among {}", comma_separated(each));
        if total == 0 {
            bail!(
                help = help,
                "no line is from {}",
                printable(&self.programs.join(" or "))
            );
        }
        ensure!(
            !self.programs.is_empty() || audited.len() < 2,
            help = help,
            "the lines are from several programs"
        );
        summaries.iter().for_each(|it| console.say(it));
        Ok(())
    }
}
