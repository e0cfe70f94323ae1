//! Declared ABIs, capabilities and kernels are never dropped in silence.
