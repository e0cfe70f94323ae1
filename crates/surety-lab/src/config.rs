//! Requests for config options, and whether Kconfig granted them.

use std::collections::{BTreeMap, BTreeSet};

use miette::{Result, bail};

/// Values by option. One that is not set has `n`.
#[derive(Default)]
pub struct Config(BTreeMap<String, String>);

impl Config {
    pub fn read(origin: &str, text: &str) -> Result<Config> {
        let mut config = Config::default();
        config.merge(origin, text)?;
        Ok(config)
    }

    /// Adds a fragment, whose values replace earlier ones.
    pub fn merge(&mut self, origin: &str, fragment: &str) -> Result<()> {
        for (index, line) in fragment.lines().map(str::trim).enumerate() {
            let unset = (line.strip_prefix("# "))
                .and_then(|rest| Some((rest.strip_suffix(" is not set")?, "n")));
            match unset.or(line.split_once('=')) {
                Some((option, value)) if option.starts_with("CONFIG_") => {
                    self.0.insert(option.into(), value.into());
                }
                _ if line.is_empty() || line.starts_with('#') => {}
                _ => bail!("{origin}:{}: expected CONFIG_NAME=VALUE", index + 1),
            }
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        let line = |(option, value): (&String, &String)| match value.as_str() {
            "n" => format!("# {option} is not set\n"),
            _ => format!("{option}={value}\n"),
        };
        self.0.iter().map(line).collect()
    }

    pub fn value(&self, option: &str) -> Option<&str> {
        self.0.get(option).map(String::as_str)
    }

    /// Whether an option, named without `CONFIG_`, is built in.
    pub fn has(&self, option: &str) -> bool {
        self.value(&format!("CONFIG_{option}")) == Some("y")
    }

    /// How many options have a value.
    pub fn count(&self, value: &str) -> u64 {
        self.0.values().filter(|it| *it == value).count() as u64
    }

    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn without_unset(mut self) -> Config {
        self.0.retain(|_, value| value != "n");
        self
    }

    pub fn has_modules(&self) -> bool {
        self.count("m") > 0
    }

    fn unmet_in(&self, result: &Config) -> Vec<String> {
        Vec::from_iter(self.0.iter().filter_map(|(option, wanted)| {
            let found = result.0.get(option).map_or("n", String::as_str);
            (found != wanted).then(|| format!("{option}={wanted} became {found}"))
        }))
    }

    /// How many options two requests differ in. Leaving one out is not the same as turning it off.
    pub fn distance_from(&self, other: &Config) -> usize {
        let options = BTreeSet::from_iter(self.0.keys().chain(other.0.keys()));
        let differs = |option: &&String| self.value(option) != other.value(option);
        options.into_iter().filter(differs).count()
    }

    /// Kconfig silently drops an option that is misspelt or whose dependencies are not met.
    pub fn require_in(&self, result: &Config) -> Result<()> {
        let lost = self.unmet_in(result);
        if !lost.is_empty() {
            bail!(
                help = "check each one's spelling, what it depends on and what selects it",
                "Kconfig did not keep every option\n{}",
                lost.join("\n")
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(fragment: &str) -> Config {
        Config::read("fragment", fragment).unwrap()
    }

    #[test]
    fn later_values_win() {
        let merged = config("CONFIG_A=y\n# a=b\nCONFIG_B=n\n# CONFIG_A is not set\nCONFIG_B=\"=\"");
        assert_eq!(merged.text(), "# CONFIG_A is not set\nCONFIG_B=\"=\"\n");
    }

    #[test]
    fn other_text_is_refused() {
        let error = Config::default().merge("notes", "\nKASAN=y").unwrap_err();
        assert_eq!(error.to_string(), "notes:2: expected CONFIG_NAME=VALUE");
    }

    #[test]
    fn the_closest_config_has_the_fewest_options_to_add_or_drop() {
        let distance = |other| config("CONFIG_A=y\nCONFIG_B=y").distance_from(&config(other));
        assert_eq!(distance("CONFIG_A=y\nCONFIG_B=y"), 0);
        assert_eq!(distance("CONFIG_A=y"), 1);
        assert_eq!(distance("CONFIG_A=y\nCONFIG_B=y\nCONFIG_C=y"), 1);
        assert_eq!(distance("CONFIG_A=n\nCONFIG_C=n"), 3);
    }

    #[test]
    fn lost_options_are_named() {
        let wanted = config("CONFIG_A=y\nCONFIG_B=y\nCONFIG_C=n\nCONFIG_D=n");
        let error = wanted.require_in(&config("CONFIG_A=y\nCONFIG_C=y"));
        let error = error.unwrap_err().to_string();
        assert_eq!(
            Vec::from_iter(error.lines().skip(1)),
            ["CONFIG_B=y became n", "CONFIG_C=n became y"]
        );
    }
}
