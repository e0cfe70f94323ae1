//! Listens to the kernel's audit records, which are all that tells `log` from `allow`. It changes no
//! setting, and takes nothing from an audit daemon.

use std::ffi::{CStr, c_long};
use std::io;
use std::mem;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use super::checked;

/// The mask of `AUDIT_NLGRP_READLOG`, the group that gets a copy of each record.
const READERS: u32 = 1;
const AUDIT_SECCOMP: u16 = 1326;

/// The standard library has no netlink socket, but receives from any datagram socket alike.
pub struct AuditLog(UnixDatagram);

impl AuditLog {
    /// Takes `CAP_AUDIT_READ`.
    pub fn subscribe() -> io::Result<Self> {
        let kind = libc::SOCK_DGRAM | libc::SOCK_CLOEXEC;
        // SAFETY: the descriptor is new, and the address is a `sockaddr_nl` of the given size.
        let socket = unsafe {
            let descriptor = libc::socket(libc::AF_NETLINK, kind, libc::NETLINK_AUDIT);
            checked(descriptor.min(0).into())?;
            let socket = UnixDatagram::from(OwnedFd::from_raw_fd(descriptor));
            let mut address: libc::sockaddr_nl = mem::zeroed();
            address.nl_family = libc::AF_NETLINK as u16;
            address.nl_groups = READERS;
            let size = size_of_val(&address) as u32;
            checked(libc::bind(socket.as_raw_fd(), (&raw const address).cast(), size).into())?;
            socket
        };
        // In a container, subscribing can succeed though no record ever comes.
        socket.set_read_timeout(Some(Duration::from_secs(5)))?;
        Ok(AuditLog(socket))
    }

    /// The next call that seccomp logs of the thread with this name. Fails if records were lost.
    pub fn next_call(&self, thread: &CStr) -> io::Result<c_long> {
        let name = format!(" comm={thread:?} ");
        let mut message = [0; 9000];
        loop {
            let length = self.0.recv(&mut message)?;
            let (header, text) = message[..length].split_at(size_of::<libc::nlmsghdr>());
            let text = String::from_utf8_lossy(text);
            if header[4..6] == AUDIT_SECCOMP.to_ne_bytes() && text.contains(&name) {
                let number = text.split(' ').find_map(|it| it.strip_prefix("syscall="));
                return Ok(number.unwrap().parse().unwrap());
            }
        }
    }
}
