//! `surety kernel`.

mod audit;
mod audit_binary;
mod audit_running;
mod cost;
mod options;
mod package;
mod patch;
mod patch_report;
mod resolution;
mod run;
mod test;

use clap::Subcommand;
use miette::Result;

use crate::output;
use crate::status::Status;
use options::KernelOptions;

#[derive(Subcommand)]
pub enum Kernel {
    /// Build Linux, and print the path of its image
    Build(KernelOptions),
    /// Run a command, or a shell, in a guest
    Run(run::Run),
    /// Run the features' tests in guests
    Test(test::Test),
    /// Apply features to your own kernel tree and config, all or nothing
    Patch(patch::Patch),
    /// Build Debian packages of a kernel with features, from Debian's config or yours
    Package(package::Package),
    /// Say which features and protections a kernel has, or where its code can branch
    Audit(audit::Audit),
    /// Measure what features and config options cost, against the stock kernel
    Cost(cost::Cost),
}

impl Kernel {
    pub fn execute(self) -> Result<Status> {
        // A guest can go at any moment, and a write to it must then fail rather than kill.
        // SAFETY: No handler is installed.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
        match self {
            Kernel::Build(options) => {
                output::print(&format!("{}\n", options.build()?.image().display()))?;
                Ok(Status::Yes)
            }
            Kernel::Run(command) => command.execute(),
            Kernel::Test(command) => command.execute(),
            Kernel::Patch(command) => command.execute(),
            Kernel::Package(command) => command.execute(),
            Kernel::Audit(command) => command.execute(),
            Kernel::Cost(command) => command.execute(),
        }
    }
}
