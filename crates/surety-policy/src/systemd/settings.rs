//! The settings that systemd enforces with seccomp, merged as it merges them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use surety_core::{Abi, Action};

use super::list::{self, List, Mention};
use super::unit::Piece;
use super::values::{self, boolean};
use super::words::{Syntax, Word, words};
use crate::builder::Builder;
use crate::per_abi::PerAbi;
use crate::suggest::{self, quoted};
use crate::{Diagnostic, Origin, host, limits, tables};

/// Each turns on a fixed restriction.
const SWITCHES: [&str; 11] = [
    "DynamicUser",
    "LockPersonality",
    "MemoryDenyWriteExecute",
    "PrivateDevices",
    "ProtectClock",
    "ProtectHostname",
    "ProtectKernelLogs",
    "ProtectKernelModules",
    "ProtectKernelTunables",
    "RestrictRealtime",
    "RestrictSUIDSGID",
];
const OTHER_KEYS: [&str; 7] = [
    "Personality",
    "RestrictAddressFamilies",
    "RestrictNamespaces",
    "SystemCallArchitectures",
    "SystemCallErrorNumber",
    "SystemCallFilter",
    "SystemCallLog",
];

pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    SWITCHES.into_iter().chain(OTHER_KEYS)
}

pub(crate) const ARCHITECTURES: [(&str, Abi); 20] = [
    ("x86-64", Abi::X86_64),
    ("x86", Abi::X86),
    ("x32", Abi::X32),
    ("arm64", Abi::Aarch64),
    ("arm", Abi::Arm),
    ("riscv64", Abi::Riscv64),
    ("loongarch64", Abi::Loongarch64),
    ("ppc64", Abi::Ppc64),
    ("ppc", Abi::Ppc),
    ("ppc64-le", Abi::Ppc64le),
    ("s390x", Abi::S390x),
    ("s390", Abi::S390),
    ("mips64", Abi::Mips64),
    ("mips", Abi::Mips),
    ("mips64-n32", Abi::Mips64n32),
    ("mips64-le", Abi::Mipsel64),
    ("mips-le", Abi::Mipsel),
    ("mips64-le-n32", Abi::Mipsel64n32),
    ("parisc64", Abi::Parisc64),
    ("parisc", Abi::Parisc),
];

/// The ABIs that `Personality=` can choose on a wider machine.
pub(super) const SECONDARY: [Abi; 4] = [Abi::X86, Abi::Arm, Abi::Ppc, Abi::S390];

pub(crate) const NAMESPACES: [(&str, &str); 8] = [
    ("cgroup", "CLONE_NEWCGROUP"),
    ("ipc", "CLONE_NEWIPC"),
    ("mnt", "CLONE_NEWNS"),
    ("net", "CLONE_NEWNET"),
    ("pid", "CLONE_NEWPID"),
    ("time", "CLONE_NEWTIME"),
    ("user", "CLONE_NEWUSER"),
    ("uts", "CLONE_NEWUTS"),
];

/// A constant that is the same on every ABI.
pub(super) fn constant(name: &str) -> u64 {
    tables::constant(Abi::X86_64, name).expect("the tables have it") as u64
}

pub(super) fn all_namespaces() -> u64 {
    NAMESPACES.iter().map(|(_, flag)| constant(flag)).sum()
}

pub(super) struct Families {
    /// Whether the members are denied, rather than all others.
    pub inverted: bool,
    pub members: BTreeSet<u64>,
    /// After `none`, the next assignment starts afresh.
    is_none: bool,
    pub origin: Origin,
}

#[derive(Default)]
pub(super) struct Settings {
    pub filter: Option<List>,
    pub log: Option<List>,
    /// `SystemCallErrorNumber`
    pub denial: Option<PerAbi<Action>>,
    /// The ABIs allowed beside the native one.
    pub architectures: Option<(BTreeSet<Abi>, Origin)>,
    pub families: Option<Families>,
    /// The flags of the namespaces that stay allowed.
    pub namespaces: Option<(u64, Origin)>,
    /// The one of `personalities` that counts on the machine last chosen.
    pub personality: Option<Abi>,
    pub personalities: Vec<Abi>,
    /// Those of [`SWITCHES`] that are on.
    pub switches: BTreeMap<&'static str, Origin>,
    /// Whether any `SystemCall…` setting was assigned, even if only to reset it.
    pub speaks_of_calls: bool,
    items: usize,
}

/// The words of a value, as far as systemd can tell them apart.
fn readable_words<'a>(value: Piece<'a>, syntax: Syntax, builder: &mut Builder) -> Vec<Word<'a>> {
    let cause = || "a quote is left open, or a backslash is last".to_owned();
    let warned = |word: Result<_, _>| word.map_err(|rest| ignore(builder, rest, cause));
    words(value, syntax).flat_map(warned).collect()
}

fn abi_named(name: &str) -> Option<Abi> {
    let entry = ARCHITECTURES.iter().find(|entry| entry.0 == name);
    entry.map(|entry| entry.1)
}

/// systemd logs what it does not understand, and goes on without it.
pub(super) fn ignore(builder: &mut Builder, piece: Piece, cause: impl FnOnce() -> String) {
    builder.warn(piece.file, piece.span(), || {
        format!("ignored, as in systemd: {}", cause())
    });
}

impl Settings {
    /// Applies `line`, which gives one of [`keys`] a value.
    pub fn assign(
        &mut self,
        key: &'static str,
        value: Piece,
        line: Piece,
        builder: &mut Builder,
    ) -> Result<(), Diagnostic> {
        self.spend(words(value, Syntax::Plain).count().max(1), line)?;
        self.speaks_of_calls |= key.starts_with("SystemCall");
        let origin = line.origin();
        match (key, value.text) {
            ("SystemCallFilter", "") => self.filter = None,
            ("SystemCallLog", "") => self.log = None,
            ("SystemCallErrorNumber", "") => self.denial = None,
            ("SystemCallArchitectures", "") => self.architectures = None,
            ("RestrictAddressFamilies", "") => self.families = None,
            ("RestrictNamespaces", "") => self.namespaces = None,
            ("Personality", "") => self.personalities.clear(),
            ("ProtectHostname", "") => drop(self.switches.remove(key)),
            ("SystemCallFilter", _) => {
                let list = self.filter.take();
                self.filter = Some(self.extend(list, true, value, origin, builder)?);
            }
            ("SystemCallLog", _) => {
                let list = self.log.take();
                self.log = Some(self.extend(list, false, value, origin, builder)?);
            }
            ("SystemCallErrorNumber", text) => match values::denial(text) {
                None | Some(PerAbi::Same(Action::Errno(0))) => ignore(builder, value, || {
                    format!(
                        "{} is not `kill`, an error's name or a number from 1 to 4095",
                        quoted(text)
                    )
                }),
                denial => self.denial = denial,
            },
            ("SystemCallArchitectures", _) => self.allow_architectures(value, origin, builder),
            ("RestrictAddressFamilies", _) => self.restrict_families(value, origin, builder),
            ("RestrictNamespaces", _) => self.restrict_namespaces(value, origin, builder),
            ("Personality", name) => match abi_named(name).filter(|abi| abi.can_be_native()) {
                Some(abi) => self.personalities.push(abi),
                None => ignore(builder, value, || {
                    let known = ARCHITECTURES.iter().filter(|entry| entry.1.can_be_native());
                    suggest::not_one_of("personality", name, known.map(|entry| entry.0))
                }),
            },
            _ => return self.switch(key, value, origin, builder),
        }
        Ok(())
    }

    /// systemd ignores a personality that its machine cannot take on.
    pub fn choose_machine(&mut self, native: Abi) {
        let mut latest_first = self.personalities.iter().copied().rev();
        self.personality = latest_first
            .find(|abi| *abi == native || SECONDARY.contains(abi) && host::runs(native, *abi));
    }

    fn allow_architectures(&mut self, value: Piece, origin: Origin, builder: &mut Builder) {
        for word in readable_words(value, Syntax::Quoted, builder) {
            let abi = abi_named(&word.text);
            if abi.is_none() && word.text != "native" {
                ignore(builder, word.written, || {
                    let known = ARCHITECTURES.iter().map(|entry| entry.0).chain(["native"]);
                    suggest::not_one_of("architecture", &word.text, known)
                });
                continue;
            }
            let first = || (BTreeSet::new(), origin.clone());
            self.architectures.get_or_insert_with(first).0.extend(abi);
        }
    }

    /// Counts words and the calls that they stand for.
    fn spend(&mut self, items: usize, piece: Piece) -> Result<(), Diagnostic> {
        self.items += items;
        if self.items > limits::ITEMS {
            return Err(piece.error(format!(
                "the unit passes the limit of {} words and calls, with groups expanded",
                limits::ITEMS
            )));
        }
        Ok(())
    }

    fn extend(
        &mut self,
        list: Option<List>,
        is_filter: bool,
        value: Piece,
        origin: Origin,
        builder: &mut Builder,
    ) -> Result<List, Diagnostic> {
        let (inverted, value) = value.inverted();
        let mut mention = Mention {
            inverted,
            action: None,
            origin: Rc::new(origin),
        };
        let mut list = list.unwrap_or_else(|| List::new(&mention, is_filter));
        for Word { written, text } in readable_words(value, Syntax::Plain, builder) {
            let (name, suffix) = match text.split_once(':') {
                Some((name, suffix)) if is_filter => (name, Some(suffix)),
                _ => (&*text, None),
            };
            mention.action = suffix.and_then(values::denial);
            if suffix.is_some() && !inverted {
                ignore(builder, written, || {
                    "only calls after `~` take an action".to_owned()
                });
            } else if let (Some(suffix), None) = (suffix, &mention.action) {
                ignore(builder, written, || {
                    format!(
                        "{} is not `kill`, an error's name or a number up to 4095",
                        quoted(suffix)
                    )
                });
            } else if let Some(calls) = list::calls(name) {
                self.spend(calls.len(), written)?;
                list.mention(&calls, &mention);
            } else {
                ignore(builder, written, || list::complaint(name));
            }
        }
        Ok(list)
    }

    fn restrict_families(&mut self, value: Piece, origin: Origin, builder: &mut Builder) {
        let is_none = value.text == "none";
        let (inverted, value) = value.inverted();
        let earlier = (self.families.take()).filter(|earlier| !earlier.is_none && !is_none);
        let families = self.families.insert(earlier.unwrap_or(Families {
            inverted,
            members: BTreeSet::new(),
            is_none,
            origin,
        }));
        if is_none {
            return;
        }
        for word in readable_words(value, Syntax::Quoted, builder) {
            let Some(family) = values::family(&word.text) else {
                return ignore(builder, word.written, || {
                    let known = values::family_names();
                    let unknown = suggest::unknown("address family", &word.text, known);
                    format!("the rest of the line, from the {unknown}")
                });
            };
            match inverted == families.inverted {
                true => families.members.insert(family),
                false => families.members.remove(&family),
            };
        }
    }

    fn restrict_namespaces(&mut self, value: Piece, origin: Origin, builder: &mut Builder) {
        if let Some(restrict) = boolean(value.text) {
            self.namespaces = Some((if restrict { 0 } else { all_namespaces() }, origin));
            return;
        }
        let (inverted, names) = value.inverted();
        let mut named = 0;
        for word in words(names, Syntax::Plain) {
            let name = word.map_or_else(|rest| rest.text.to_owned(), |word| word.text);
            let Some((_, flag)) = NAMESPACES.iter().find(|entry| entry.0 == name) else {
                let known = NAMESPACES.map(|entry| entry.0);
                return ignore(builder, value, || {
                    suggest::not_one_of("namespace", &name, known)
                });
            };
            named |= constant(flag);
        }
        let earlier = self.namespaces.as_ref().map(|&(allowed, _)| allowed);
        let allowed = match inverted {
            true => earlier.unwrap_or_else(all_namespaces) & !named,
            false => earlier.unwrap_or(0) | named,
        };
        self.namespaces = Some((allowed, origin));
    }

    fn switch(
        &mut self,
        key: &'static str,
        value: Piece,
        origin: Origin,
        builder: &mut Builder,
    ) -> Result<(), Diagnostic> {
        let (is_on, choices) = match key {
            "ProtectHostname" => (
                values::protects_hostname(value.text),
                "`no`, or else `yes` or `private` with an optional `:` and a valid host name",
            ),
            _ => (boolean(value.text), "`yes` or `no`"),
        };
        let cause = || format!("`{key}` takes {choices}");
        match is_on {
            Some(true) => drop(self.switches.insert(key, origin)),
            Some(false) => drop(self.switches.remove(key)),
            // Of these settings, it alone stops systemd from reading on.
            None if key == "DynamicUser" => return Err(value.error(cause())),
            None => ignore(builder, value, cause),
        }
        Ok(())
    }
}
