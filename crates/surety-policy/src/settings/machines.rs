//! The machines that a policy or a stack of filters is for.

use surety_core::diff::{self, Side};
use surety_core::{Abi, Call, Filter};

use super::Reading;
use crate::input::abis_served;
use crate::{Declared, Options, Resolved, host, tables};

/// A machine that a policy covers.
pub(crate) struct Machine {
    pub native: Abi,
    pub abis: Vec<Abi>,
    /// The options that read the policy for it, and what they give.
    pub options: Options,
    pub resolved: Resolved,
}

impl Machine {
    pub fn reading(&self) -> Reading<'_> {
        Reading {
            resolved: &self.resolved,
            options: &self.options,
        }
    }
}

impl Reading<'_> {
    /// The machines that the options choose, or else all that the policy declares. `read` reads it
    /// again.
    pub(crate) fn machines<Error>(
        self,
        read: impl Fn(&Options) -> Result<Resolved, Error>,
    ) -> Result<Vec<Machine>, Error> {
        let (declared, host) = (&self.resolved.declared, self.options.host.abi);
        let mut choices = Vec::new();
        if self.options.open().machine
            && !(declared.machines.is_empty() && declared.natives.is_empty())
        {
            for native in declared.native_abis(host) {
                let mut options = self.options.clone();
                options.machine = Some(native);
                choices.push((native, options));
            }
        } else {
            let covered = self.resolved.abis();
            for abis in Declared::by_machine(host, &covered) {
                let native = self.options.native_for(abis[0], &covered);
                let options = self.options.clone();
                choices.push((native, Options { abis, ..options }));
            }
        }
        let mut machines = Vec::new();
        for (native, options) in choices {
            let resolved = read(&options)?;
            let abis = resolved.abis();
            // A rule may single out a machine that the policy then does not cover.
            if host::runs(native, abis[0]) {
                machines.push(Machine {
                    native,
                    abis,
                    options,
                    resolved,
                });
            }
        }
        Ok(machines)
    }
}

/// The ABIs that the options choose, or else those that filters were made for. Filters that let an
/// unknown architecture through do not show that, and count as the host's.
pub(crate) fn abis_of_filters(stack: &[Filter], options: &Options) -> Vec<Abi> {
    if !options.abis.is_empty() {
        return options.select_abis(&[]);
    }
    let unknown = |number| Call {
        number,
        ..Call::default()
    };
    let calls = tables::calls(options.host.abi).iter();
    let calls = Vec::from_iter(calls.map(|it| unknown(it.number)));
    let verdicts = diff::verdicts(Side::Stack(stack), Side::Stack(&[]), &calls);
    let is_blind = verdicts.into_iter().flatten().any(|it| it.old.runs());
    let mut abis = abis_served(Side::Stack(stack));
    if is_blind || options.machine.is_some() {
        abis.retain(|&abi| host::runs(options.native(), abi));
    }
    abis.extend(abis.is_empty().then(|| options.native()));
    abis
}
