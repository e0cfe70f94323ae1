//! The text of a policy that `learn` adds to.

use std::collections::BTreeSet;
use std::path::Path;

use miette::Result;
use surety_core::Abi;
use surety_policy::lint::{Check, lint};
use surety_policy::{Format, Options, Origin, Resolved, Source, printable};

use super::block::{Block, OPENING};
use super::kin::PORTABLE;
use crate::trace::TestedBits;

/// The checks that find more allowed than a reader would think.
const OPENINGS: [Check; 5] = [
    Check::Multiplexer,
    Check::OtherAbi,
    Check::Sibling,
    Check::IoUring,
    Check::Escape,
];

/// An SCPL policy, and the place from which it includes others.
#[derive(Clone, Copy)]
pub struct Draft<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl Draft<'_> {
    /// Reads it for these ABIs, or without any for those that `run` would.
    pub fn read(self, abis: impl IntoIterator<Item = Abi>) -> Result<Resolved> {
        self.read_as(abis, false)
    }

    /// Likewise, and perhaps as `--literal` does.
    pub fn read_as(self, abis: impl IntoIterator<Item = Abi>, literal: bool) -> Result<Resolved> {
        let (source, options) = self.source(abis, literal);
        Ok(surety_policy::read(&source, &options)?)
    }

    fn source(self, abis: impl IntoIterator<Item = Abi>, literal: bool) -> (Source, Options) {
        let source = Source {
            path: Some(self.path.to_owned()),
            ..Source::new(self.path.to_string_lossy(), self.text)
        };
        let options = Options {
            abis: abis.into_iter().collect(),
            format: Some(Format::Scpl),
            literal,
            ..Options::default()
        };
        (source, options)
    }

    /// Its author's part, and the block if it has one. That covers what the policy does.
    pub fn split(self) -> Result<(Self, Block)> {
        let whole = self.read([])?;
        let abis = BTreeSet::from_iter(
            whole
                .abis()
                .into_iter()
                .chain(whole.declared.machines.concat()),
        );
        let (text, block) = Block::split(self.text, &abis).unwrap_or_else(|| {
            let empty = Block {
                abis,
                ..Block::default()
            };
            (self.text, empty)
        });
        Ok((Draft { text, ..self }, block))
    }

    /// What its rules look at, on any ABI that a command or a log might turn out to use.
    pub fn tested_bits(self) -> TestedBits {
        let abis = Abi::ALL
            .into_iter()
            .filter(|abi| PORTABLE.contains(&abi.widest()));
        let sections = abis
            .flat_map(|abi| self.read([abi]))
            .map(|it| it.policy.sections);
        TestedBits::new(sections.flatten().collect())
    }

    /// What lint has against the rules that follow the opening of the last block.
    pub fn open_in_block(self, abis: &BTreeSet<Abi>) -> Result<Vec<String>> {
        let (source, options) = self.source(abis.iter().copied(), false);
        let resolved = surety_policy::read(&source, &options)?;
        // A policy that is too large to lint, or has a faulty comment, is saved all the same.
        let findings = lint(&resolved, &source, &options, &[]).map_or(Vec::new(), |it| it.findings);
        let own_lines = self.text[..self.text.rfind(OPENING).unwrap_or(0)]
            .lines()
            .count();
        let is_learned = |it: &Origin| {
            it.location.line > own_lines && *it.location.file == printable(&source.name)
        };
        let open = findings.iter().filter(|it| {
            OPENINGS.contains(&it.check)
                && (is_learned(&it.origin) || it.related.iter().any(is_learned))
        });
        Ok(open
            .map(|it| format!("{}: {}.", it.check, it.message))
            .collect())
    }

    pub fn followed_by(self, block: &Block) -> String {
        let newline = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let learned = format!("\n\n{}", block.text()).replace('\n', newline);
        self.text.trim_end().to_owned() + &learned
    }
}
