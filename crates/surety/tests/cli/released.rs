//! Files written for an earlier release.
