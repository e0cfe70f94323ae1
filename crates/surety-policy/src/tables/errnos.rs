//! Error numbers, which all six ABIs share.

include!(concat!(env!("OUT_DIR"), "/errnos.rs"));

/// The number of an error such as `EPERM`.
pub fn errno_number(name: &str) -> Option<u16> {
    ERRNOS
        .iter()
        .find(|entry| entry.0 == name)
        .map(|entry| entry.1)
}

/// The usual name of an error number: `EAGAIN` rather than `EWOULDBLOCK`.
pub fn errno_name(number: u16) -> Option<&'static str> {
    ERRNOS
        .iter()
        .find(|entry| entry.1 == number)
        .map(|entry| entry.0)
}

/// Every error's name.
pub fn errno_names() -> impl Iterator<Item = &'static str> {
    ERRNOS.iter().map(|entry| entry.0)
}

/// The highest error number that a filter can return; Linux clamps larger ones to it.
pub const MAX_ERRNO: u16 = 4095;
