//! `surety helper`.

use std::io;

use clap::Args;
use miette::{Result, miette};

use super::Status;
use crate::helper::{device, stream};

#[derive(Args)]
#[command(after_help = "It runs until it is killed. Installed filters outlive it.")]
pub struct Helper {
    /// Serve a relay on standard input and output, in place of this machine's kernel
    #[arg(long)]
    stdio: bool,
}

impl Helper {
    pub fn execute(self) -> Result<Status> {
        if self.stdio {
            stream::serve(io::stdin().lock(), io::stdout().lock())
                .map_err(|error| miette!("cannot serve the relay: {error}"))?;
            Ok(Status::Yes)
        } else {
            match device::serve()? {}
        }
    }
}
