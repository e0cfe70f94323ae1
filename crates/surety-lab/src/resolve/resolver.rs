//! Asks a tree's Kconfig how the features fit into a config.

use std::path::Path;

use miette::{Context, Result};

use super::comparison::Stages;
use super::kconfig::Kconfig;
use super::protections::Protections;
use super::search::{Goal, Plan, Search};
use super::{Comparison, ConfigFile, Loss, Reason, Toolchain, program};
use crate::config::Config;
use crate::{Arch, Cache, Changes, Feature, Tool};

/// Features, and the tree that they are to go into. The tree is only read.
pub struct Resolver<'a> {
    /// The tree, without the features.
    pub tree: &'a Path,
    /// The features.
    pub features: &'a [Feature],
    /// What they change in the tree.
    pub changes: &'a Changes,
}

/// What Kconfig made of the features.
pub enum Verdict<T> {
    /// Every part of each is on.
    Fits(T),
    /// One would be dropped, for these reasons.
    Blocked(Vec<Reason>),
}

/// A config that has the features.
#[non_exhaustive]
pub struct Resolution {
    /// The whole of it, as Kconfig writes it.
    pub config: String,
    /// What to build it with. Another would change it.
    pub toolchain: Toolchain,
    /// How it differs from the user's.
    pub comparison: Comparison,
}

impl Resolution {
    /// The lost protections that are not among these names. Nothing may be built while there are any.
    pub fn unaccepted(&self, accepted: &[String]) -> Vec<&Loss> {
        Vec::from_iter(
            self.comparison
                .losses
                .iter()
                .filter(|it| !accepted.contains(&it.name)),
        )
    }
}

/// One toolchain's Kconfig, and what is asked of it.
pub(super) struct Session {
    pub(super) kconfig: Kconfig,
    pub(super) toolchain: Toolchain,
    pub(super) protections: Protections,
    pub(super) goals: Vec<Goal>,
}

impl Resolver<'_> {
    /// Resolves a config with the compiler that made it, unless the features need the other.
    pub fn resolve(&self, file: &ConfigFile, arch: Arch) -> Result<Verdict<Resolution>> {
        program::require_supported(self.tree)?;
        self.with_either_toolchain(arch, file.toolchain(), |session| {
            session.kconfig.load(&file.text)?;
            let (plan, config, comparison) = session.fit(&file.options, Plan::default())?;
            let toolchain = session.toolchain;
            Ok((
                plan,
                Resolution {
                    config,
                    toolchain,
                    comparison,
                },
            ))
        })
    }

    pub(super) fn with_either_toolchain<T>(
        &self,
        arch: Arch,
        preferred: Toolchain,
        work: impl Fn(&mut Session) -> Result<(Plan, T)>,
    ) -> Result<Verdict<T>> {
        let cache = Cache::open()?;
        let attempt = |toolchain| {
            work(&mut Session {
                kconfig: Kconfig::start(&cache, self.tree, self.changes, arch, toolchain)?,
                toolchain,
                protections: Protections::of(self.tree, arch)?,
                goals: self.goals(arch)?,
            })
        };
        let other = preferred.other();
        let is_replaced = !preferred.is_installed(arch) && other.is_installed(arch);
        let (mut plan, mut result) = attempt(if is_replaced { other } else { preferred })?;
        if plan.lacks_tools {
            let second = if is_replaced { preferred } else { other };
            Tool::require(&second.tools(arch)).wrap_err_with(|| plan.obstacles[0].text.clone())?;
            let (other_plan, other_result) = attempt(second)?;
            if !other_plan.lacks_tools {
                (plan, result) = (other_plan, other_result);
            }
        }
        plan.obstacles.dedup();
        Ok(match plan.obstacles.is_empty() {
            true => Verdict::Fits(result),
            false => Verdict::Blocked(plan.obstacles),
        })
    }

    pub(super) fn goals(&self, arch: Arch) -> Result<Vec<Goal>> {
        let mut goals = Vec::new();
        for feature in self.features {
            let wanted = feature.wanted_config(arch)?;
            goals.extend(wanted.options().map(|option| Goal {
                feature: feature.name().into(),
                option: option.trim_start_matches("CONFIG_").into(),
                value: wanted.value(option).unwrap_or("n").into(),
            }));
        }
        Ok(goals)
    }
}

impl Session {
    /// Extends `plan` so that the loaded config has the features, and gives the result.
    pub(super) fn fit(&mut self, given: &Config, plan: Plan) -> Result<(Plan, String, Comparison)> {
        // A defconfig is completed first, so that the features do not move its defaults.
        let completed = self.kconfig.config()?;
        let values = self.goals.iter().filter(|it| !it.is_switch());
        let lines = values.map(|it| format!("CONFIG_{}={}\n", it.option, it.value));
        self.kconfig
            .load(&(completed.clone() + &String::from_iter(lines)))?;
        let mut search = Search {
            kconfig: &mut self.kconfig,
            protections: &self.protections,
        };
        let mut plan = search.meet(plan, &self.goals)?;
        if !plan.obstacles.is_empty() {
            return Ok((plan, String::new(), Comparison::default()));
        }

        let config = self.kconfig.config()?;
        let [completed, resolved] = [&completed, &config].map(|it| Config::read(".config", it));
        let stages = Stages {
            given,
            completed: &completed?,
            resolved: &resolved?,
        };
        plan.obstacles = dropped(&self.goals, stages.resolved);
        let comparison = Comparison::of(&stages, &plan, &mut self.kconfig, &self.protections)?;
        Ok((plan, config, comparison))
    }
}

/// The last word is the finished config's, whatever the search believed.
fn dropped(goals: &[Goal], config: &Config) -> Vec<Reason> {
    Vec::from_iter(goals.iter().filter_map(|goal| {
        let found = config
            .value(&format!("CONFIG_{}", goal.option))
            .unwrap_or("n");
        let is_met = found == goal.value || (found, goal.value.as_str()) == ("y", "m");
        (!is_met).then(|| {
            goal.reason()
                .ending(&format!(" as {}, but it is {found}", goal.value))
        })
    }))
}
