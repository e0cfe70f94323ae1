//! Packets, and the files that hold them, written from the formats' descriptions.

use fastrand::Rng;

pub const ETHERNET: u16 = 1;
pub const RAW_IP: u16 = 101;

pub const MICROSECONDS: u32 = 0xa1b2_c3d4;
pub const NANOSECONDS: u32 = 0xa1b2_3c4d;

/// An IPv4 packet from 10.0.0.1 to this TCP or UDP port.
pub fn ip(protocol: u8, port: u16) -> Vec<u8> {
    let header = [
        0x45, 0, 0, 41, 0, 0, 0, 0, 64, protocol, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2,
    ];
    [&header[..], &[0x80, 0], &port.to_be_bytes(), &[0x52; 17]].concat()
}

pub fn ethernet(ethertype: u16, payload: &[u8]) -> Vec<u8> {
    [&[2; 12][..], &ethertype.to_be_bytes(), payload].concat()
}

/// Frames of many kinds, some of them cut short or garbled.
pub fn mixed(count: usize) -> Vec<Vec<u8>> {
    let mut rng = Rng::with_seed(1);
    let frame = |_| {
        let protocol = [1, 6, 17][rng.usize(..3)];
        let packet = ip(protocol, [22, 53, 80, 443][rng.usize(..4)]);
        let mut frame = match rng.u8(..8) {
            0 => ethernet(0x0806, &packet),
            1 => ethernet(0x8100, &[&[0, 7, 8, 0][..], &packet].concat()),
            2 => {
                let header = [0x60, 0, 0, 0, 0, 21, protocol, 64];
                ethernet(0x86dd, &[&header[..], &[1; 32], &packet[20..]].concat())
            }
            _ => ethernet(0x0800, &packet),
        };
        let victim = rng.usize(..frame.len());
        match rng.u8(..6) {
            0 => frame.truncate(victim),
            1 | 2 => frame[victim] = rng.u8(..),
            _ => {}
        }
        frame
    };
    (0..count).map(frame).collect()
}

#[derive(Clone, Copy)]
pub enum Order {
    Little,
    Big,
}

impl Order {
    pub fn words(self, words: &[u32]) -> Vec<u8> {
        let bytes = |word: &u32| match self {
            Order::Little => word.to_le_bytes(),
            Order::Big => word.to_be_bytes(),
        };
        words.iter().flat_map(bytes).collect()
    }

    /// The word that is written as these two halves.
    pub fn halves(self, first: u16, second: u16) -> u32 {
        match self {
            Order::Little => u32::from(second) << 16 | u32::from(first),
            Order::Big => u32::from(first) << 16 | u32::from(second),
        }
    }

    /// A pcap file. Each packet had 100 more bytes on the wire.
    pub fn pcap(self, magic: u32, link: u16, packets: &[impl AsRef<[u8]>]) -> Vec<u8> {
        let mut file = self.words(&[magic, self.halves(2, 4), 0, 0, 262_144, link.into()]);
        for packet in packets {
            let length = packet.as_ref().len() as u32;
            file.extend(self.words(&[1_700_000_000, 999, length, length + 100]));
            file.extend(packet.as_ref());
        }
        file
    }

    /// A pcapng block.
    pub fn block(self, kind: u32, fields: &[u32], data: &[u8]) -> Vec<u8> {
        let mut body = [&self.words(fields), data].concat();
        body.resize(body.len().next_multiple_of(4), 0);
        let length = 12 + body.len() as u32;
        [self.words(&[kind, length]), body, self.words(&[length])].concat()
    }

    /// The header of a section of unknown length.
    pub fn section(self) -> Vec<u8> {
        self.block(0x0a0d_0d0a, &[0x1a2b_3c4d, self.halves(1, 0), !0, !0], &[])
    }

    pub fn interface(self, link: u16) -> Vec<u8> {
        self.block(1, &[self.halves(link, 0), 0], &[])
    }

    pub fn packet(self, interface: u32, bytes: &[u8]) -> Vec<u8> {
        let length = bytes.len() as u32;
        self.block(6, &[interface, 0, 0, length, length], bytes)
    }
}

pub fn pcap(frames: &[impl AsRef<[u8]>]) -> Vec<u8> {
    Order::Little.pcap(MICROSECONDS, ETHERNET, frames)
}
