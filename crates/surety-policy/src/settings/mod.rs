//! The machines, capabilities and kernels that a policy tells apart. Each combination is a setting.

mod assumptions;
mod dependence;
mod elsewhere;
mod facts;
mod machines;
mod place;
mod reading;

pub use assumptions::assumptions;
pub use dependence::{Cover, Dependence, MOST_SETTINGS};
pub use elsewhere::Elsewhere;
pub use facts::{Circumstance, Facts};
pub(crate) use machines::{Machine, abis_of_filters};
pub(crate) use place::Place;
pub(crate) use reading::Reading;
