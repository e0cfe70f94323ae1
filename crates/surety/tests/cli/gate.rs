//! `diff --no-looser` as a gate, over every setting.
