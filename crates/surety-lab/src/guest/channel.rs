//! The host's end of the port to init. `kernel/base/init/lib/init.h` describes the frames.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rustix::termios::{self, OptionalActions, Termios};

use super::Input;

const FRAME_MAX: usize = 16384;

/// How a conversation with init ended.
pub enum Ending {
    Verdict {
        status: u8,
        taint: u64,
    },
    /// Init could not start the command.
    Trouble(String),
    /// QEMU exited.
    Silence,
    Timeout,
}

/// Passes the command's streams on until it ends.
pub fn converse(
    port: UnixStream,
    input: Input,
    deadline: Option<Instant>,
    stdout: &mut dyn Write,
    stderr: &mut dyn Write,
) -> io::Result<Ending> {
    let mut _raw_mode = None;
    loop {
        let (kind, bytes) = match receive(&port, deadline) {
            Ok(frame) => frame,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(Ending::Timeout),
            Err(_) => return Ok(Ending::Silence),
        };
        let text = || String::from_utf8_lossy(&bytes);
        match kind {
            b'r' => _raw_mode = start_input(Sender(Arc::new(port.try_clone()?.into())), input)?,
            b'o' => stdout.write_all(&bytes).and_then(|()| stdout.flush())?,
            b'e' => stderr.write_all(&bytes)?,
            b't' => return Ok(Ending::Trouble(text().trim().into())),
            b'v' => return verdict(&text()).ok_or_else(|| ErrorKind::InvalidData.into()),
            _ => return Err(ErrorKind::InvalidData.into()),
        }
    }
}

fn verdict(text: &str) -> Option<Ending> {
    let (status, taint) = text.split_once(' ')?;
    Some(Ending::Verdict {
        status: status.parse().ok()?,
        taint: taint.parse().ok()?,
    })
}

fn receive(mut port: &UnixStream, deadline: Option<Instant>) -> io::Result<(u8, Vec<u8>)> {
    let left = deadline.map(|it| it.saturating_duration_since(Instant::now()));
    if left == Some(Duration::ZERO) {
        return Err(ErrorKind::WouldBlock.into());
    }
    port.set_read_timeout(left)?;
    let mut header = [0; 3];
    port.read_exact(&mut header)?;
    let mut bytes = vec![0; u16::from_le_bytes([header[1], header[2]]).into()];
    port.read_exact(&mut bytes)?;
    Ok((header[0], bytes))
}

#[derive(Clone)]
struct Sender(Arc<Mutex<UnixStream>>);

impl Sender {
    fn send(&self, kind: u8, bytes: &[u8]) -> io::Result<()> {
        let frame = [&[kind][..], &(bytes.len() as u16).to_le_bytes(), bytes].concat();
        (self.0.lock().expect("no sender panics")).write_all(&frame)
    }
}

/// The threads end once the guest has gone and they next have something to send.
fn start_input(sender: Sender, input: Input) -> io::Result<Option<RawMode>> {
    if input == Input::Nothing {
        return sender.send(b'i', &[]).map(|()| None);
    }
    let raw_mode = (input == Input::Terminal)
        .then(RawMode::enter)
        .transpose()?;
    if raw_mode.is_some() {
        let sender = sender.clone();
        thread::spawn(move || follow_window(&sender));
    }
    thread::spawn(move || -> io::Result<()> {
        let mut bytes = [0; FRAME_MAX];
        loop {
            let length = io::stdin().read(&mut bytes).unwrap_or(0);
            sender.send(b'i', &bytes[..length])?;
            if length == 0 {
                return Ok(());
            }
        }
    });
    Ok(raw_mode)
}

fn follow_window(sender: &Sender) -> io::Result<()> {
    loop {
        let size = termios::tcgetwinsize(io::stdin())?;
        let size = [size.ws_row, size.ws_col].map(u16::to_le_bytes);
        sender.send(b'w', size.as_flattened())?;
        thread::sleep(Duration::from_millis(500));
    }
}

/// Leaves echoing, editing and signals to the guest's terminal, until it is dropped.
struct RawMode(Termios);

impl RawMode {
    fn enter() -> io::Result<RawMode> {
        let original = termios::tcgetattr(io::stdin())?;
        let mut raw = original.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Drain, &raw)?;
        Ok(RawMode(original))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // The terminal may have gone.
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Drain, &self.0);
    }
}
