//! The user's config: a whole one or a defconfig, plain or compressed.

use miette::{Result, bail, ensure, miette};

use super::Toolchain;
use crate::Arch;
use crate::config::Config;
use crate::config_text::{KERNEL_CONFIG, decode_text, heading};

/// A config to resolve.
pub struct ConfigFile {
    name: String,
    /// Its lines in their order, which decides between the options of a choice.
    pub(super) text: String,
    pub(super) options: Config,
}

impl ConfigFile {
    /// Reads a config, which may be compressed by gzip or xz. Errors start with `name`.
    pub fn read(name: &str, content: &[u8]) -> Result<ConfigFile> {
        // Its strings go into the resolved config, so none may be mended.
        let text = decode_text(name, KERNEL_CONFIG, content)?;
        let text = String::from_iter(text.lines().map(|line| format!("{}\n", line.trim())));
        ensure!(
            text.lines().any(|it| it.starts_with("CONFIG_")),
            "{name} is no kernel config"
        );
        let options = Config::read(name, &text)?;
        // Kconfig would only warn, and take the default.
        if let Some(index) = text.lines().position(|it| !is_well_formed(it)) {
            bail!(
                help = "a value is y, m, n, a number or a quoted string, with nothing around it",
                "{name}:{}: Kconfig cannot read this line",
                index + 1
            );
        }
        let file = ConfigFile {
            name: name.into(),
            text,
            options,
        };
        // Every whole config has this one, near its end.
        ensure!(
            file.header_arch().is_none() || file.options.value("CONFIG_DEBUG_KERNEL").is_some(),
            "{name} is cut short: it starts as a whole config, but ends before CONFIG_DEBUG_KERNEL"
        );
        Ok(file)
    }

    /// Its architecture. `given` settles that for a config that does not say.
    pub fn arch(&self, given: Option<Arch>) -> Result<Arch> {
        let name = &self.name;
        let is_32_bit = self.has("X86_32") || self.options.value("CONFIG_64BIT") == Some("n");
        let stated = match self.header_arch() {
            Some("x86") if is_32_bit => Some(Arch::I386),
            Some("i386") => Some(Arch::I386),
            Some("x86" | "x86_64") => Some(Arch::X86_64),
            Some("arm64") => Some(Arch::Aarch64),
            Some(other) => {
                bail!("{name} is for {other}; the features are for x86_64, aarch64 and i386")
            }
            None if is_32_bit => {
                ensure!(
                    self.text.contains("_X86_"),
                    "{name} is for a 32-bit kernel, and shows no sign of being for i386"
                );
                Some(Arch::I386)
            }
            None if self.has("X86_64") => Some(Arch::X86_64),
            None => self.has("ARM64").then_some(Arch::Aarch64),
        };
        if let (Some(stated), Some(given)) = (stated, given) {
            ensure!(stated == given, "{name} is for {stated}, not for {given}");
        }
        (given.or(stated).or_else(|| self.likely_arch())).ok_or_else(|| {
            miette!(
                help = "give --arch",
                "{name} does not say which architecture it is for"
            )
        })
    }

    /// The one that made it. A defconfig was made by none, and plain `make` uses gcc.
    pub(super) fn toolchain(&self) -> Toolchain {
        match self.has("CC_IS_CLANG") {
            true => Toolchain::Clang,
            false => Toolchain::Gcc,
        }
    }

    pub(crate) fn options(&self) -> &Config {
        &self.options
    }

    fn has(&self, option: &str) -> bool {
        self.options.has(option)
    }

    /// The `arm64` in `# Linux/arm64 6.12.0 Kernel Configuration`.
    fn header_arch(&self) -> Option<&str> {
        self.text.lines().find_map(heading)?.split(' ').next()
    }

    /// A defconfig shows its architecture only by the options that it mentions.
    fn likely_arch(&self) -> Option<Arch> {
        match ["_X86_", "_ARM64_"].map(|it| self.text.contains(it)) {
            [true, false] => Some(Arch::X86_64),
            [false, true] => Some(Arch::Aarch64),
            _ => None,
        }
    }
}

fn is_well_formed(line: &str) -> bool {
    let Some((name, value)) = line.split_once('=').filter(|_| !line.starts_with('#')) else {
        return true;
    };
    let digits = value
        .trim_start_matches('-')
        .trim_start_matches("0x")
        .trim_start_matches("0X");
    name.chars()
        .all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
        && (matches!(value, "y" | "m" | "n")
            || digits.chars().all(|it| it.is_ascii_hexdigit())
            || value.len() > 1 && value.starts_with('"') && value.ends_with('"'))
}
