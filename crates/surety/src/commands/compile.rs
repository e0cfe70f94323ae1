//! `surety compile`.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Args, ValueEnum};
use miette::Result;
use surety_core::Kind;
use surety_core::diff::Side;

use super::Status;
use crate::emit::Embedding;
use crate::input::{self, ReadOptions};
use crate::output::{self, Content};
use crate::setting::abis_served;
use crate::{emit, listing, messages};

#[derive(Args)]
pub struct Compile {
    /// The policy, or - for standard input. A compiled filter is checked and reformatted
    policy: PathBuf,
    /// Write to this file, which is replaced whole or not at all
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write [default: c for OUT.h, rust for OUT.rs, asm for OUT.asm, base64 for OUT.b64,
    /// else raw]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// What the names in C output start with
    #[arg(long, value_name = "IDENTIFIER", default_value = "surety", value_parser = emit::c::parse_prefix)]
    prefix: String,
    #[command(flatten)]
    reading: ReadOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// struct sock_filter records, as bubblewrap's --seccomp takes them
    Raw,
    /// A header with the filter and a function that installs it
    C,
    /// A module with the filter and a function that installs it
    Rust,
    /// Annotated BPF assembly
    Asm,
    /// The raw records in base64, as crun's run.oci.seccomp_bpf_data takes them
    Base64,
}

impl Format {
    fn of_extension(path: &Path) -> Option<Format> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "h" | "hh" | "hpp" | "hxx" | "c" | "cc" | "cpp" | "cxx" => Some(Format::C),
            "rs" => Some(Format::Rust),
            "asm" | "s" => Some(Format::Asm),
            "b64" | "base64" => Some(Format::Base64),
            _ => None,
        }
    }
}

impl Compile {
    pub fn execute(self) -> Result<Status> {
        let named = || Format::of_extension(self.output.as_ref()?);
        let format = self.format.or_else(named).unwrap_or(Format::Raw);
        let source = input::load(&self.policy)?;
        let input = self.reading.read_source(&source)?;
        let filter = input.filter()?;
        filter
            .check(Kind::Seccomp)
            .map_err(|rejection| input.rejected(rejection))?;

        let flags: Vec<_> = input.flags().names().collect();
        if !flags.is_empty() && !matches!(format, Format::C | Format::Rust) {
            messages::warn(format!(
                "{}: this format cannot carry flags; whoever installs the filter must pass {}",
                input.name,
                flags.join(" | ")
            ));
        }

        self.reading.note_assumptions(&input);

        let lines = || listing::of(&filter, Kind::Seccomp, self.reading.main_abi_of(&input));
        let embedding = || {
            let (abis, is_per_thread) = match &input.content {
                input::Content::Policy(resolved) => (
                    abis_served(Side::Policy(&resolved.policy)),
                    self.reading.format_of(&source) == surety_policy::Format::Seccompiler,
                ),
                input::Content::Filter(filter) => (abis_served(filter.into()), false),
            };
            Embedding::new(&filter, lines(), abis, input.flags(), is_per_thread)
        };
        let write = |content: Content<'_>| output::write(self.output.as_deref(), content);
        let write_text = |text: String| write(Content::Text(&text));
        match format {
            Format::Raw => write(Content::Binary(&filter.to_bytes())),
            Format::C => write_text(emit::c::header(&embedding(), &self.prefix)),
            Format::Rust => write_text(emit::rust::module(&embedding())),
            Format::Asm => write_text(listing::text(&lines())),
            Format::Base64 => write_text(BASE64_STANDARD.encode(filter.to_bytes()) + "\n"),
        }?;
        Ok(Status::Yes)
    }
}
