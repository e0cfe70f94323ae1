//! What a packet starts with.

use std::fmt;

use pcap_file::DataLink;

/// A kind of packet in a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    /// Its `LINKTYPE_*` number.
    pub link_type: u16,
    /// The capture's byte order, which some link headers share.
    pub big_endian: bool,
}

impl Link {
    /// Ethernet frames.
    pub const ETHERNET: Link = Link {
        link_type: 1,
        big_endian: false,
    };

    pub(crate) fn data_link(self) -> DataLink {
        u32::from(self.link_type).into()
    }

    /// Where the MAC header starts, if the packet has its own.
    pub(crate) fn mac_header(self) -> Option<usize> {
        (self.data_link() == DataLink::ETHERNET).then_some(0)
    }

    /// Where the network header starts, if that is the same in every packet.
    pub(crate) fn network_header(self) -> Option<usize> {
        match self.data_link() {
            DataLink::RAW | DataLink::IPV4 | DataLink::IPV6 => Some(0),
            DataLink::NULL | DataLink::LOOP => Some(4),
            DataLink::ETHERNET => Some(14),
            DataLink::LINUX_SLL => Some(16),
            DataLink::LINUX_SLL2 => Some(20),
            _ => None,
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.data_link() {
            DataLink::Unknown(number) => write!(formatter, "link type {number}"),
            known => write!(formatter, "link type {known:?}"),
        }
    }
}
