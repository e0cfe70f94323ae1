//! Other ways to answer a request: Lean's own runtime, and ours under a sanitizer.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use surety_sys::recording::{GENERATED, RUNTIME};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/core/runtime");
const LAKE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/lake");

/// A way to compile and run C.
pub struct Build {
    compiler: &'static str,
    flags: &'static [&'static str],
    launcher: &'static [&'static str],
}

/// Older sanitizers cannot start in an address space as random as newer kernels make it.
const UNRANDOMISED: &[&str] = &["setarch", "--addr-no-randomize"];

/// Every object comes from `malloc`, so that the sanitizer sees each one's end and its death.
pub const ADDRESSES: Build = Build {
    compiler: "cc",
    flags: &[
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover=all",
        "-DLARGEST_SMALL_OBJECT=0",
    ],
    launcher: UNRANDOMISED,
};
pub const THREADS: Build = Build {
    flags: &["-fsanitize=thread"],
    ..ADDRESSES
};
/// The helper of an i386 kernel runs the core where a pointer holds only 31 bits of a number.
pub const NARROW: Build = Build {
    compiler: "i686-linux-gnu-gcc",
    flags: &["-static", "-msse2", "-mfpmath=sse"],
    launcher: &["qemu-i386"],
};

pub fn replies<'a>(
    command: &mut Command,
    requests: impl Iterator<Item = &'a [u8]>,
) -> Vec<Vec<u8>> {
    let mut input = tempfile::tempfile().unwrap();
    for request in requests {
        let length = u32::try_from(request.len()).unwrap().to_le_bytes();
        input.write_all(&[&length, request].concat()).unwrap();
    }
    input.rewind().unwrap();
    let output = succeed(command.stdin(input));
    let (mut rest, mut replies) = (&output[..], Vec::new());
    while let Some((length, after)) = rest.split_first_chunk() {
        let reply;
        (reply, rest) = after.split_at(u32::from_le_bytes(*length) as usize);
        replies.push(reply.to_vec());
    }
    replies
}

/// Lean's interpreter, which uses neither the generated C nor any of our runtime.
pub fn lean(mode: &str) -> Command {
    succeed(Command::new(LAKE).args(["build", "Surety.Export.All"]));
    let mut lean = Command::new(LAKE);
    lean.args([
        "env",
        "lean",
        "--tstack=262144",
        "--run",
        "Reference.lean",
        mode,
    ]);
    lean
}

pub fn core_sources() -> Vec<PathBuf> {
    c_files(GENERATED)
}

pub fn primitive_sources() -> Vec<PathBuf> {
    vec![Path::new(HERE).join("primitives.c")]
}

/// Builds `driver.c` and the runtime around some sources.
pub struct Driver {
    program: PathBuf,
    launcher: &'static [&'static str],
}

impl Driver {
    pub fn build(name: &str, mut sources: Vec<PathBuf>, build: Build) -> Driver {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        fs::create_dir_all(&folder).unwrap();
        sources.extend(c_files(RUNTIME));
        sources.push(Path::new(HERE).join("driver.c"));
        let compile = |source: &PathBuf| {
            let object = folder.join(source.file_name().unwrap()).with_extension("o");
            let mut cc = Command::new(build.compiler);
            cc.args(["-c", "-DNDEBUG", "-isystem", GENERATED, "-I", RUNTIME]);
            if !source.starts_with(GENERATED) {
                cc.args(["-g", "-Wall", "-Wextra", "-Werror"]);
            }
            succeed(cc.args(build.flags).arg(source).arg("-o").arg(&object));
            object
        };
        let objects = Vec::from_iter(sources.iter().map(compile));
        let program = folder.join("driver");
        let mut link = Command::new(build.compiler);
        link.args(build.flags)
            .args(objects)
            .arg("-Wl,--wrap=malloc");
        succeed(link.arg("-o").arg(&program));
        let launcher = build.launcher;
        Driver { program, launcher }
    }

    pub fn command(&self, mode: &str) -> Command {
        let mut command = Command::new(self.launcher[0]);
        command
            .args(&self.launcher[1..])
            .arg(&self.program)
            .arg(mode);
        command
    }
}

fn c_files(folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    (paths.filter(|it| it.extension().is_some_and(|it| it == "c"))).collect()
}

fn succeed(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    let start = String::from_utf8_lossy(&output.stdout[..output.stdout.len().min(2000)]);
    assert!(
        output.status.success(),
        "{command:?}\n{complaints}\n{start}"
    );
    output.stdout
}
