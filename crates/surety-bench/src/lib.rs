//! What the benchmarks and the tests against libseccomp share.

pub mod minijail;
pub mod paths;
pub mod peer;
pub mod seccompiler;
pub mod targets;

use std::env;
use std::path::{Path, PathBuf};

use surety_core::{Abi, Policy};
pub use surety_policy::DOCKER_CAPABILITIES;
use surety_policy::{Options, Resolved, Source};

/// The ABIs of an x86-64 kernel.
pub const THREE_ABIS: &[Abi] = &[Abi::X86_64, Abi::X86, Abi::X32];

/// The kernel that profiles are read for, so that results do not depend on the running one.
pub const KERNEL: &str = "6.12";

/// A folder of policies under `SURETY_CORPUS`, if that names a corpus.
pub fn corpus(folder: &str) -> Option<PathBuf> {
    let policies = PathBuf::from(env::var_os("SURETY_CORPUS")?).join("policies");
    Some(policies.join(folder)).filter(|folder| folder.is_dir())
}

/// The folder of OCI profiles under `SURETY_CORPUS`, if that names a corpus.
pub fn oci_corpus() -> Option<PathBuf> {
    corpus("oci")
}

/// Reads a file for one ABI, or its policy of this name, and panics if that fails.
pub fn read_named(path: &Path, abi: Abi, name: Option<&str>) -> Resolved {
    let options = Options {
        abis: vec![abi],
        name: name.map(String::from),
        literal: true,
        ..Options::default()
    };
    surety_policy::read(&Source::from_path(path).unwrap(), &options).unwrap()
}

/// Reads a policy with Surety's readers, and panics if that fails.
pub fn read_policy(path: &Path, abis: &[Abi], capabilities: &[&str]) -> Policy {
    let options = Options {
        abis: abis.to_vec(),
        capabilities: capabilities
            .iter()
            .map(|name| name.parse().unwrap())
            .collect(),
        kernel: KERNEL.parse().unwrap(),
        literal: true,
        ..Options::default()
    };
    surety_policy::read(&Source::from_path(path).unwrap(), &options)
        .unwrap()
        .policy
}
