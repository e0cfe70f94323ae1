//! What a policy gets with no option, and under `--literal`.
