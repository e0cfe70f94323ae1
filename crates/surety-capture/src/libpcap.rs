//! tcpdump's expressions, compiled by the system's libpcap. That step is outside the proof.
//!
//! The library is loaded on demand, so that nothing else depends on its being installed.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::{io, ptr, slice};

use libloading::Library;
use pcap_file::Endianness;
use pcap_file::pcap::PcapHeader;
use surety_core::{Filter, Record};

use crate::Link;

/// Debian and its heirs keep an old name for the same interface.
const NAMES: [&str; 2] = ["libpcap.so.1", "libpcap.so.0.8"];

const SNAPSHOT_LENGTH: u32 = 262_144;
const ERROR_BUFFER_SIZE: usize = 256;

/// Why an expression has no filter.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// libpcap is not there.
    #[error("expressions need libpcap, and neither {} nor {} can be loaded", NAMES[0], NAMES[1])]
    Absent,
    /// It lacks a function.
    #[error("this libpcap is unusable: {0}")]
    Unusable(#[from] libloading::Error),
    /// It refuses the expression, in these words.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    /// Whether the expression may yet compile for another link type.
    pub fn may_depend_on_link(&self) -> bool {
        matches!(self, Error::Refused(words) if !words.contains("syntax error"))
    }
}

/// A `struct bpf_program`.
#[repr(C)]
struct Program {
    length: c_uint,
    records: *mut Record,
}

type Handle = *mut c_void;

/// The library, loaded.
pub struct Libpcap {
    open: unsafe extern "C" fn(*mut libc::FILE, *mut c_char) -> Handle,
    compile: unsafe extern "C" fn(Handle, *mut Program, *const c_char, c_int, u32) -> c_int,
    last_error: unsafe extern "C" fn(Handle) -> *const c_char,
    free_program: unsafe extern "C" fn(*mut Program),
    close: unsafe extern "C" fn(Handle),
    library: Library,
}

impl Libpcap {
    /// Loads the system's libpcap.
    pub fn load() -> Result<Self, Error> {
        // SAFETY: libpcap needs no care in loading, and the fields have the types of `pcap.h`.
        unsafe {
            let found = NAMES.into_iter().find_map(|name| Library::new(name).ok());
            let library = found.ok_or(Error::Absent)?;
            Ok(Libpcap {
                open: *library.get("pcap_fopen_offline")?,
                compile: *library.get("pcap_compile")?,
                last_error: *library.get("pcap_geterr")?,
                free_program: *library.get("pcap_freecode")?,
                close: *library.get("pcap_close")?,
                library,
            })
        }
    }

    /// The library, for its other functions.
    pub fn library(&self) -> &Library {
        &self.library
    }

    /// The filter that `tcpdump -O -r` would use on a capture of such packets.
    ///
    /// libpcap's optimiser is off, since it changes what some expressions mean.
    pub fn compile(&self, expression: &str, link: Link) -> Result<Filter, Error> {
        self.translate(expression, link, false)
    }

    /// The filter that tcpdump uses by default, for measuring libpcap at its fastest. It can be wrong.
    pub fn compile_optimised(&self, expression: &str, link: Link) -> Result<Filter, Error> {
        self.translate(expression, link, true)
    }

    fn translate(&self, expression: &str, link: Link, optimise: bool) -> Result<Filter, Error> {
        let expression = CString::new(expression)
            .map_err(|_| Error::Refused("an expression cannot hold a zero byte".into()))?;
        // libpcap compiles for link types and byte orders properly only if it sees them in a file.
        let mut capture = empty_capture(link);
        let mut complaint = [0; ERROR_BUFFER_SIZE];
        let mut program = Program {
            length: 0,
            records: ptr::null_mut(),
        };
        // SAFETY: each call follows its manual page. `capture` outlives the file, which the handle
        // closes, and libpcap's strings and records are copied before they are freed.
        unsafe {
            let refusal = |text| Error::Refused(CStr::from_ptr(text).to_string_lossy().into());
            let file = libc::fmemopen(capture.as_mut_ptr().cast(), capture.len(), c"r".as_ptr());
            if file.is_null() {
                return Err(Error::Refused(io::Error::last_os_error().to_string()));
            }
            let handle = (self.open)(file, complaint.as_mut_ptr());
            if handle.is_null() {
                libc::fclose(file);
                return Err(refusal(complaint.as_ptr()));
            }
            let (optimise, netmask) = (optimise.into(), 0);
            let status =
                (self.compile)(handle, &mut program, expression.as_ptr(), optimise, netmask);
            let result = if status == 0 {
                let records = slice::from_raw_parts(program.records, program.length as usize);
                Ok(records.to_vec().into())
            } else {
                Err(refusal((self.last_error)(handle)))
            };
            (self.free_program)(&mut program);
            (self.close)(handle);
            result
        }
    }
}

fn empty_capture(link: Link) -> Vec<u8> {
    let header = PcapHeader {
        snaplen: SNAPSHOT_LENGTH,
        datalink: link.data_link(),
        endianness: if link.big_endian {
            Endianness::Big
        } else {
            Endianness::Little
        },
        ..PcapHeader::default()
    };
    let mut bytes = Vec::new();
    header
        .write_to(&mut bytes)
        .expect("a vector takes anything");
    bytes
}
