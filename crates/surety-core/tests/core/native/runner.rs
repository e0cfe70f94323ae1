//! Runs machine code in a child process: directly for this processor, else under qemu-user.

use std::fs::{self, File};
use std::process::Command;

use surety_core::Packet;
use surety_core::jit::{Code, Symbol, Target};
use tempfile::TempDir;

/// What code is called with.
pub enum Input<'a> {
    /// A `struct seccomp_data` or a `struct diag_context`.
    Context([u8; 64]),
    /// A packet, and how many of its bytes the code may read by itself.
    Packet(Packet<'a>, usize),
    /// A packet whose `random` grows by this much before each draw.
    Drawing(Packet<'a>, u32),
}

/// Trials, which run together.
pub struct Runner {
    target: Target,
    folder: TempDir,
    /// Of the code, the thunk and the callback.
    addresses: Vec<u64>,
    script: Vec<u8>,
    /// Each trial's name, and the line that it must print.
    expected: Vec<(String, String)>,
}

impl Runner {
    pub fn new(target: Target) -> Self {
        let mut runner = Runner {
            target,
            folder: TempDir::new().unwrap(),
            addresses: Vec::new(),
            script: Vec::new(),
            expected: Vec::new(),
        };
        let built = Command::new(format!("{target}-linux-gnu-gcc"))
            .args(["-O1", "-static", "-Wall", "-Wextra", "-Werror", "-o"])
            .arg(runner.folder.path().join("runner"))
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/tests/core/native/runner.c"
            ))
            .status();
        assert!(
            built
                .expect("`make setup-dev` installs the compiler")
                .success()
        );
        let printed = runner.command().arg("addresses").output().unwrap().stdout;
        let printed = String::from_utf8(printed).unwrap();
        runner.addresses = Vec::from_iter(printed.split_whitespace().map(|it| it.parse().unwrap()));
        runner
    }

    /// Adds a trial, in which the code must return these results.
    pub fn expect(&mut self, name: String, code: &Code, inputs: &[Input<'_>], results: &[u32]) {
        let image = code.link(self.addresses[0], |symbol| match symbol {
            Symbol::ReturnThunk => self.addresses[1],
            Symbol::Callback => self.addresses[2],
        });
        self.bytes(&image.unwrap());
        self.word(inputs.len() as u32);
        for input in inputs {
            self.input(input);
        }
        let line = results.iter().map(|result| format!("{result} ")).collect();
        self.expected
            .push((format!("{name}, {:?}", code.options()), line));
    }

    pub fn run(mut self) {
        self.word(0);
        let script = self.folder.path().join("script");
        fs::write(&script, &self.script).unwrap();
        let finished = self
            .command()
            .stdin(File::open(script).unwrap())
            .output()
            .unwrap();
        let printed = String::from_utf8(finished.stdout).unwrap();
        let mut lines = printed.lines();
        for (name, line) in &self.expected {
            assert_eq!(lines.next(), Some(&line[..]), "{name}: {}", finished.status);
        }
        assert!(finished.status.success());
    }

    fn command(&self) -> Command {
        let runner = self.folder.path().join("runner");
        let mut command;
        if self.target == Target::HOST {
            command = Command::new(runner);
        } else {
            command = Command::new(format!("qemu-{}", self.target));
            command.arg(runner);
        }
        // A crash leaves its core dump where it is cleared away.
        command.current_dir(&self.folder);
        command
    }

    fn input(&mut self, input: &Input<'_>) {
        match input {
            Input::Context(bytes) => {
                self.word(0);
                self.bytes(bytes);
            }
            Input::Packet(packet, linear) => self.packet(packet, *linear, 0),
            Input::Drawing(packet, stride) => self.packet(packet, 0, *stride),
        }
    }

    fn packet(&mut self, packet: &Packet<'_>, linear: usize, stride: u32) {
        self.word(1);
        for view in [packet.bytes, packet.network, packet.mac] {
            self.bytes(view);
        }
        self.word(packet.length);
        self.word(linear as u32);
        self.word(stride);
        for ancillary in packet.ancillaries {
            self.word(ancillary.is_some().into());
            self.word(ancillary.unwrap_or(0));
        }
    }

    fn word(&mut self, word: u32) {
        self.script.extend(word.to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.word(bytes.len() as u32);
        self.script.extend(bytes);
    }
}
