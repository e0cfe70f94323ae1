//! What a long build needs, checked before it starts.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use miette::{Result, bail, ensure};
use walkdir::WalkDir;

use crate::Tool;
use crate::config::Config;
use crate::files::At;
use crate::tool::{ARM_GCC, BC, BISON, FLEX, MAKE, OPENSSL, PAHOLE, PERL, XZ};

const TOOLS: [Tool; 14] = [
    MAKE,
    FLEX,
    BISON,
    BC,
    Tool::new("cpio", "cpio"),
    Tool::new("dh_builddeb", "debhelper"),
    Tool::new("dpkg-buildpackage", "dpkg-dev"),
    Tool::new("gcc", "gcc"),
    Tool::new("kmod", "kmod"),
    PERL,
    Tool::new("python3", "python3"),
    Tool::new("rsync", "rsync"),
    Tool::new("/usr/include/gelf.h", "libelf-dev"),
    Tool::new("/usr/include/openssl/evp.h", "libssl-dev"),
];

const LLVM_HEADERS: Tool = Tool::new("/usr/include/llvm-22/llvm/Pass.h", "llvm-22-dev");
const ZSTD: Tool = Tool::new("zstd", "zstd");

/// Each tool with an option that needs it.
const OPTIONAL_TOOLS: [(&str, Tool); 12] = [
    ("DEBUG_INFO_BTF", PAHOLE),
    ("KERNEL_BZIP2", Tool::new("bzip2", "bzip2")),
    ("KERNEL_LZ4", Tool::new("lz4", "lz4")),
    ("KERNEL_LZMA", XZ),
    ("KERNEL_LZO", Tool::new("lzop", "lzop")),
    ("KERNEL_XZ", XZ),
    ("KERNEL_ZSTD", ZSTD),
    ("MODULE_COMPRESS_XZ", XZ),
    ("MODULE_COMPRESS_ZSTD", ZSTD),
    ("MODULE_SIG", OPENSSL),
    ("SURETY_MONITOR", LLVM_HEADERS),
    ("SURETY_PROBES", LLVM_HEADERS),
];

/// Options that name a file. A distribution's config can name some that only its own tree has.
const FILE_OPTIONS: [&str; 5] = [
    "CONFIG_MODULE_SIG_KEY",
    "CONFIG_SYSTEM_TRUSTED_KEYS",
    "CONFIG_SYSTEM_REVOCATION_KEYS",
    "CONFIG_SYSTEM_BLACKLIST_HASH_LIST",
    "CONFIG_UNUSED_KSYMS_WHITELIST",
];

const MIB: u64 = 1 << 20;
/// The links to the source.
const TREE_SIZE: u64 = 512 * MIB;
/// What each built-in option and each module comes to, without debugging information and with it.
const BUILT_IN_SIZE: [u64; 2] = [MIB / 2, 2 * MIB];
const MODULE_SIZE: [u64; 2] = [MIB, 6 * MIB];

/// As `struct utsname` allows.
const LONGEST_RELEASE: usize = 64;

pub fn require_tools(config: &Config) -> Result<()> {
    let optional = OPTIONAL_TOOLS.into_iter().filter(|it| config.has(it.0));
    let needs_arm_gcc = ["ARM64", "CC_IS_GCC", "COMPAT_VDSO"].map(|it| config.has(it)) == [true; 3];
    let optional = optional
        .map(|it| it.1)
        .chain(needs_arm_gcc.then_some(ARM_GCC));
    Tool::require(&Vec::from_iter(TOOLS.into_iter().chain(optional)))
}

pub fn require_files(config: &Config, source: &Path) -> Result<()> {
    for option in FILE_OPTIONS {
        let name = config.value(option).unwrap_or_default().trim_matches('"');
        let is_no_file = name == super::signing::MODULE_KEY || name.starts_with("pkcs11:");
        if !is_no_file && !source.join(name).exists() {
            bail!(
                help = "give it a file's absolute path, or remove the line from the config",
                "{option} names {name}, which the source lacks"
            );
        }
    }
    Ok(())
}

/// For the links to the source, unless they are there.
pub fn require_space_for_tree(tree: &Path) -> Result<()> {
    match tree.join("Makefile").exists() {
        true => Ok(()),
        false => require_space(tree, TREE_SIZE),
    }
}

/// For what the config builds, less what an earlier run has built.
pub fn require_space_for_objects(objects: &Path, config: &Config) -> Result<()> {
    let kind = usize::from(config.has("DEBUG_INFO"));
    let whole = config.count("y") * BUILT_IN_SIZE[kind] + config.count("m") * MODULE_SIZE[kind];
    let entries = WalkDir::new(objects).into_iter().flatten();
    let blocks = entries.filter_map(|it| Some(it.metadata().ok()?.blocks()));
    require_space(objects, whole.saturating_sub(blocks.sum::<u64>() * 512))
}

fn require_space(tree: &Path, needed: u64) -> Result<()> {
    let disk = rustix::fs::statvfs(tree).at(tree)?;
    let free = disk.f_bavail * disk.f_frsize;
    if needed > free {
        bail!(
            help = "free some, set XDG_CACHE_HOME to a larger disk, or build fewer --modules",
            "too little disk: the build needs about {} MiB more in {}, which has {} MiB free",
            needed / MIB,
            tree.display(),
            free / MIB
        );
    }
    Ok(())
}

pub fn require_release(release: &str) -> Result<()> {
    let is_allowed = |it: char| matches!(it, 'a'..='z' | '0'..='9' | '+' | '-' | '.');
    ensure!(
        release.len() <= LONGEST_RELEASE && release.chars().all(is_allowed),
        help = "change CONFIG_LOCALVERSION",
        "the release {release} cannot name a package: it may have {LONGEST_RELEASE} lower-case \
        letters, digits, `+`, `-` and `.`"
    );
    Ok(())
}
