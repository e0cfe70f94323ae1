//! Runs machine code in a child process: directly for this processor, else under qemu-user.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use surety_core::inet_diag::Socket;
use surety_core::jit::{Code, Options, Symbol, Target};
use surety_core::{Call, Packet};
use tempfile::TempDir;

/// What code is called with.
pub enum Input<'a> {
    /// A `struct seccomp_data`.
    Call(Call),
    /// A `struct diag_context`.
    Socket(Socket),
    /// A packet, and how many of its bytes the code may read by itself.
    Packet(Packet<'a>, usize),
    /// A packet whose `random` grows by this much before each draw.
    Drawing(Packet<'a>, u32),
}

/// `runner.c`, built for a processor and a calling convention.
struct Program {
    options: Options,
    path: PathBuf,
    /// Of the code, the thunk and the callback.
    addresses: Vec<u64>,
}

static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| {
    let (mut kernel, mut dividing) = (Options::new(Target::X86), Options::new(Target::Arm));
    (kernel.regparm, dividing.hardware_divide) = (true, true);
    let all = Target::ALL
        .map(Options::new)
        .into_iter()
        .chain([kernel, dividing]);
    // Only x86-64 machines are sure to have every compiler.
    let all = all.filter(|it| Target::HOST == Target::X86_64 || it.target == Target::HOST);
    all.map(Program::build).collect()
});

impl Program {
    fn build(options: Options) -> Self {
        let system = match options.target {
            Target::X86_64 => "x86_64-linux-gnu",
            Target::Aarch64 => "aarch64-linux-gnu",
            Target::X86 => "i686-linux-gnu",
            Target::Arm => "arm-linux-gnueabihf",
            Target::Ppc => "powerpc-linux-gnu",
        };
        let name = format!("runner-{system}-{}", options.regparm);
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let built = Command::new(format!("{system}-gcc"))
            .args(["-O1", "-static", "-Wall", "-Wextra", "-Werror", "-o"])
            .arg(&path)
            .args(options.regparm.then_some("-DREGPARM"))
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/tests/core/native/runner.c"
            ))
            .status();
        let built = built.expect("`make setup-dev` installs the compiler");
        assert!(built.success());
        let mut program = Program {
            options,
            path,
            addresses: Vec::new(),
        };
        let printed = program.command().arg("addresses").output().unwrap().stdout;
        let printed = String::from_utf8(printed).unwrap();
        program.addresses =
            Vec::from_iter(printed.split_whitespace().map(|it| it.parse().unwrap()));
        program
    }

    fn command(&self) -> Command {
        let emulator: &[&str] = match self.options.target {
            target if target == Target::HOST => return Command::new(&self.path),
            Target::X86_64 => &["qemu-x86_64"],
            Target::Aarch64 => &["qemu-aarch64"],
            Target::X86 => &["qemu-i386"],
            Target::Arm if self.options.hardware_divide => &["qemu-arm", "-cpu", "cortex-a15"],
            // This one has no `udiv`.
            Target::Arm => &["qemu-arm", "-cpu", "cortex-a8"],
            Target::Ppc => &["qemu-ppc"],
        };
        let mut command = Command::new(emulator[0]);
        command.args(&emulator[1..]).arg(&self.path);
        command
    }
}

/// Trials, which run together.
pub struct Runner {
    program: &'static Program,
    script: Vec<u8>,
    /// Each trial's name, and the line that it must print.
    expected: Vec<(String, String)>,
}

impl Runner {
    /// One for each processor and calling convention.
    pub fn all() -> Vec<Self> {
        let runner = |program| Runner {
            program,
            script: Vec::new(),
            expected: Vec::new(),
        };
        PROGRAMS.iter().map(runner).collect()
    }

    /// Those of a plain function that it can run.
    pub fn options(&self) -> Options {
        self.program.options
    }

    /// Adds a trial, in which the code must return these results.
    pub fn expect(&mut self, name: String, code: &Code, inputs: &[Input<'_>], results: &[u32]) {
        let image = code.link(self.program.addresses[0], |symbol| match symbol {
            Symbol::ReturnThunk => self.program.addresses[1],
            Symbol::Callback => self.program.addresses[2],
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
        let folder = TempDir::new().unwrap();
        let script = folder.path().join("script");
        fs::write(&script, &self.script).unwrap();
        let finished = (self.program.command())
            // A crash leaves its core dump where it is cleared away.
            .current_dir(&folder)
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

    fn input(&mut self, input: &Input<'_>) {
        let order = self.options().target.abi().byte_order();
        match input {
            Input::Call(call) => self.context(&call.to_bytes_in(order)),
            Input::Socket(socket) => self.context(&socket.to_bytes_in(order)),
            Input::Packet(packet, linear) => self.packet(packet, *linear, 0),
            Input::Drawing(packet, stride) => self.packet(packet, 0, *stride),
        }
    }

    fn context(&mut self, bytes: &[u8]) {
        self.word(0);
        self.bytes(bytes);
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
