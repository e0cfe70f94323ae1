//! Compiles the core's generated C and the runtime. Only a source archive holds that C already.

mod lean;
mod module;
mod prune;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The folder of generated C, in a source archive's copy of this crate or else in `OUT_DIR`.
const GENERATED: &str = "generated";

fn main() -> io::Result<()> {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let runtime = fs::canonicalize("runtime")?;
    println!("cargo::rerun-if-changed=runtime");
    if !Path::new(GENERATED).exists() {
        generate(&out_dir)?;
        // Relative paths let a compiler cache serve every profile.
        env::set_current_dir(&out_dir)?;
    }
    let generated = fs::canonicalize(GENERATED)?;
    println!("cargo::rustc-env=SURETY_GENERATED={}", generated.display());

    // lean.h refuses x87's arithmetic. Rust's target needs SSE2 as well.
    let is_x86 = env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|it| it == "x86");
    cc::Build::new()
        .flags(["-msse2", "-mfpmath=sse"].iter().filter(|_| is_x86))
        .files(c_files(Path::new(GENERATED))?)
        .files(c_files(&runtime)?)
        .includes([Path::new(GENERATED), &runtime])
        // Unoptimised, the core is too slow even for tests.
        .opt_level(2)
        .debug(false)
        .force_frame_pointer(false)
        .define("NDEBUG", None)
        .flags(["-fvisibility=hidden", "-fno-strict-aliasing"])
        .flag("-Werror=implicit-function-declaration")
        .warnings(false)
        .compile("surety_core");
    Ok(())
}

fn generate(out_dir: &Path) -> io::Result<()> {
    let folder = out_dir.join(GENERATED);
    let toolchain = lean::Toolchain::find(out_dir)?;
    let mut modules = toolchain.core_modules()?;
    let mut library = toolchain.library();
    let reached = loop {
        let reached = prune::reach(&modules);
        let needed = library.modules_that_define(&reached.undefined)?;
        if needed.is_empty() {
            break reached;
        }
        modules.splice(..0, needed);
    };

    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(folder.join("lean"))?;
    for header in ["lean/lean.h", "lean/version.h"] {
        fs::copy(toolchain.headers().join(header), folder.join(header))?;
    }
    fs::write(folder.join("core.c"), reached.joined(&modules))
}

fn c_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|it| it == "c"));
    paths.sort();
    Ok(paths)
}
