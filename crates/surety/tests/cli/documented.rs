//! Every policy in the README, the docs and `examples/`.
