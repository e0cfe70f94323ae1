//! `surety random-filters`, which serves `surety kernel test`.

use clap::Args;
use miette::Result;

use super::Status;
use crate::cases;
use crate::output::{self, Content};

#[derive(Args)]
pub struct RandomFilters {
    /// The same seed gives the same filters
    #[arg(long)]
    seed: u64,
}

impl RandomFilters {
    pub fn execute(self) -> Result<Status> {
        output::write(None, Content::Binary(&cases::generate(self.seed)))?;
        Ok(Status::Yes)
    }
}
