//! `surety compile`.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Args, ValueEnum};
use miette::Result;
use surety_core::Kind;

use super::Status;
use crate::emit::Embedding;
use crate::input::ReadOptions;
use crate::output::{self, Content};
use crate::{emit, listing, messages};

#[derive(Args)]
pub struct Compile {
    /// The policy, or - for standard input. A compiled filter is checked and reformatted
    policy: PathBuf,
    /// Write to this file, which is replaced whole or not at all
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value = "raw")]
    format: Format,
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

impl Compile {
    pub fn execute(self) -> Result<Status> {
        let input = self.reading.read(&self.policy)?;
        let filter = input.filter()?;
        filter
            .check(Kind::Seccomp)
            .map_err(|rejection| input.rejected(rejection))?;

        let flags: Vec<_> = input.flags().names().collect();
        if !flags.is_empty() && !matches!(self.format, Format::C | Format::Rust) {
            messages::warn(format!(
                "{}: this format cannot carry flags; whoever installs the filter must pass {}",
                input.name,
                flags.join(" | ")
            ));
        }

        let lines = || listing::of(&filter, Kind::Seccomp, self.reading.main_abi());
        let embedding = || Embedding::new(&filter, lines(), input.flags());
        let write = |content: Content<'_>| output::write(self.output.as_deref(), content);
        let write_text = |text: String| write(Content::Text(&text));
        match self.format {
            Format::Raw => write(Content::Binary(&filter.to_bytes())),
            Format::C => write_text(emit::c::header(&embedding(), &self.prefix)),
            Format::Rust => write_text(emit::rust::module(&embedding())),
            Format::Asm => write_text(listing::text(&lines())),
            Format::Base64 => write_text(BASE64_STANDARD.encode(filter.to_bytes()) + "\n"),
        }?;
        Ok(Status::Yes)
    }
}
