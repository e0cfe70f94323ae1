//! A config as Kconfig writes it, which lists every option whose dependencies are met.

use miette::{Result, bail, ensure};

use crate::config::Config;
use crate::config_text::{KERNEL_CONFIG, decode, heading};

pub struct FullConfig {
    pub release: String,
    pub arch: String,
    /// Such as `[6, 6, 8]`.
    pub version: [u32; 3],
    options: Config,
}

impl FullConfig {
    pub fn read(name: &str, content: &[u8]) -> Result<FullConfig> {
        let bytes = decode(name, KERNEL_CONFIG, content)?;
        let text = String::from_utf8_lossy(&bytes);
        let whole = "a defconfig or fragment leaves out the defaults, so audit the .config that \
            `make olddefconfig` makes of it";
        let Some((arch, release, version)) = text.lines().find_map(header) else {
            let is_partial = text.lines().any(|line| line.starts_with("CONFIG_"));
            ensure!(is_partial, "{name} is no kernel config");
            bail!(
                help = whole,
                "{name} is no whole kernel config: it lacks the line `# Linux/ARCH VERSION Kernel Configuration`"
            );
        };
        let mut config = FullConfig {
            release: release.into(),
            arch: arch.into(),
            version,
            options: Config::read(name, &text)?,
        };
        // Every config has this one, near its end.
        if !config.offers("DEBUG_KERNEL") {
            bail!(
                help = whole,
                "{name} is no whole kernel config: it ends before CONFIG_DEBUG_KERNEL"
            );
        }
        // The header may call either of these `x86`.
        for (option, arch) in [("X86_64", "x86_64"), ("X86_32", "i386")] {
            if config.has(option) {
                config.arch = arch.into();
            }
        }
        Ok(config)
    }

    /// Whether an option is on.
    pub fn has(&self, option: &str) -> bool {
        self.options.has(option)
    }

    /// Whether an option is on, or a module.
    pub fn builds(&self, option: &str) -> bool {
        matches!(
            self.options.value(&format!("CONFIG_{option}")),
            Some("y" | "m")
        )
    }

    /// Whether an option is listed, and so is on or can be turned on by itself.
    pub fn offers(&self, option: &str) -> bool {
        self.options.value(&format!("CONFIG_{option}")).is_some()
    }
}

/// The architecture, release and version in `# Linux/arm64 6.12.0-rc1 Kernel Configuration`.
fn header(line: &str) -> Option<(&str, &str, [u32; 3])> {
    let (arch, release) = heading(line)?.split_once(' ')?;
    let mut numbers = release
        .split(|it: char| !it.is_ascii_digit())
        .map(str::parse);
    let mut next = || numbers.next()?.ok();
    Some((arch, release, [next()?, next()?, next().unwrap_or(0)]))
}
