//! Surety away from its checkout. `make test-install` runs the tests that take a release build.

use std::fs;

use crate::{Folder, recipes};

/// Shell commands that name the repository, and let nested builds reuse each other's work.
fn prelude() -> String {
    let repository = fs::canonicalize(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
    format!(
        r#"repository='{}'
        SURETY_URL="file://$repository"
        shared() {{
            export CARGO_TARGET_DIR="$repository/target"
            export LAKE_ARTIFACT_CACHE=true LAKE_CACHE_DIR="$repository/target/lake-cache"
            mkdir -p "$LAKE_CACHE_DIR"
            cp -ru "$repository/core/.lake/library" "$LAKE_CACHE_DIR"
        }}
        "#,
        repository.display()
    )
}

/// Runs a long command, whose chatter matters only if it fails.
pub fn build(folder: &Folder, script: &str) {
    let finished = folder.sh(&(prelude() + script));
    assert_eq!(finished.status, 0, "{}{}", finished.stdout, finished.stderr);
}

/// The commands that `surety --help` lists.
fn listed_commands(folder: &Folder) -> Vec<String> {
    let script = r"surety --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]\+\) .*/\1/p'";
    let names = folder.sh(script).success();
    let names: Vec<_> = (names
        .lines()
        .filter(|&name| name != "help")
        .map(String::from))
    .collect();
    assert!(names.iter().any(|name| name == "compile"), "{names:?}");
    names
}

/// Compiles and enforces a policy with no environment, and so with neither Lean nor a solver.
pub fn does_the_main_job(folder: &Folder, program: &str) {
    let policy = "default allow\nerrno(EROFS) mkdir, mkdirat\n";
    fs::write(folder.path("main.scpl"), policy).unwrap();
    let surety = format!("env -i PATH=/nowhere {program}");
    let compile = format!("{surety} compile main.scpl -o main.bpf");
    folder.sh(&compile).success();
    let run = folder.sh(&format!("{surety} run main.bpf -- /bin/mkdir new"));
    run.fails(1, &["Read-only file system"]);
}

#[test]
fn each_shell_completes_the_listed_commands() {
    let folder = Folder::new();
    let bash = "source <(surety completions bash); COMP_WORDS=(surety \"\"); COMP_CWORD=1
        _surety surety \"\" surety; printf \"%s\\n\" \"${COMPREPLY[@]}\"";
    let scripts = [
        format!("bash -c '{bash}'"),
        "HOME=$PWD fish -Nc 'surety completions fish | source; complete -C \"surety \"' | cut -f 1"
            .into(),
        "surety completions zsh >z && zsh -n z && sed -n \"s/^'\\([a-z-]*\\):.*/\\1/p\" z".into(),
    ];
    let commands = listed_commands(&folder);
    for script in scripts {
        let offered = folder.sh(&script).success();
        let offers = |name: &str| offered.lines().any(|line| line == name);
        assert!(commands.iter().all(|name| offers(name)), "{offered}");
        assert!(!offers("man-pages"), "{script}");
    }
}

#[test]
fn each_listed_command_has_a_man_page() {
    let folder = Folder::new();
    folder.sh("surety man-pages man/man1").success();
    for name in listed_commands(&folder) {
        assert!(folder.path(&format!("man/man1/surety-{name}.1")).exists());
    }
    assert!(folder.path("man/man1/surety-kernel-run.1").exists());
    assert!(!folder.path("man/man1/surety-man-pages.1").exists());
    let unwritable = folder.sh("surety man-pages p.scpl/man1");
    unwritable.fails(2, &["cannot write to p.scpl/man1"]);
}

#[test]
fn a_build_without_lean_says_how_to_get_it() {
    let script = r#"mkdir bin && ln -s $(which cat dirname grep sed) bin
        PATH=$PWD/bin XDG_CACHE_HOME=$PWD "$repository/scripts/lake" build"#;
    let finished = Folder::new().sh(&(prelude() + script));
    finished.fails(127, &["needs Lean 4.", "elan", "micromamba create"]);
}

#[test]
#[ignore = "builds Surety again; run make test-install"]
fn the_packages_work_unpacked() {
    let folder = Folder::new();
    let unpack = r#"set -e
        cp "$repository"/target/dist/*.deb .
        lintian --allow-root --fail-on error,warning ./*.deb "$repository"/target/dist/system-wide/*.deb
        dpkg-deb --raw-extract surety_*.deb root
        for package in libsurety*.deb; do dpkg-deb --extract "$package" library; done"#;
    build(&folder, unpack);
    let library = format!(
        "export PKG_CONFIG_SYSROOT_DIR={0} LD_LIBRARY_PATH=$(echo {0}/usr/lib/*-linux-gnu)
        export PKG_CONFIG_LIBDIR=$LD_LIBRARY_PATH/pkgconfig",
        folder.path("library").display()
    );
    recipes::follow("The C library", &library);
    recipes::follow("Python", &library);
    does_the_main_job(&folder, "root/usr/bin/surety");

    let depends = folder.sh(r"sed -n '/^Depends/{s/ ([^)]*)//g;p}' root/DEBIAN/control");
    assert_eq!(depends.success(), "Depends: libc6, libgcc-s1\n");
    // Installing it starts nothing: there is no script and no link.
    let extras = folder
        .sh("ls root/DEBIAN; find root -type l ! -name libseccomp.so")
        .success();
    assert_eq!(extras, "control\nmd5sums\n");
    for check in [
        "! ldd ../bin/surety-helper | grep libc",
        "grep 'GNU C Library' doc/surety/copyright.surety-helper",
        "../bin/surety-helper --version",
        "test -f ../lib/surety/compat/libseccomp.so.2",
        "test -x ../lib/surety/*/surety-helper",
        "zgrep killed man/man1/surety-helper.1.gz",
        "zgrep 'Armin Biere' doc/surety/third-party-licences.gz",
        "grep '^clap [0-9.]*: MIT' doc/surety/copyright",
        "zgrep base64 man/man1/surety-compile.1.gz",
        "grep enosys-newer bash-completion/completions/surety",
        "grep enosys-newer zsh/vendor-completions/_surety",
        "grep enosys-newer fish/vendor_completions.d/surety.fish",
        "../bin/surety run doc/surety/examples/read-only.scpl -- ls",
    ] {
        folder.sh(&format!("cd root/usr/share; {check}")).success();
    }
}

#[test]
#[ignore = "builds Surety again; run make test-install"]
fn cargo_installs_from_git() {
    let folder = Folder::new();
    // In one target folder, Cargo would take this checkout's crates and its own clone's for each
    // other. So it gets a copy, in which only the crates from elsewhere count as built.
    let install = r#"set -e; shared
        copy=$CARGO_TARGET_DIR/install
        [ -d "$copy" ] || { mkdir "$copy"; cp -a "$CARGO_TARGET_DIR/release" "$copy"; }
        rm -rf "$copy"/release/.fingerprint/surety*
        CARGO_TARGET_DIR=$copy cargo install --locked --git "$SURETY_URL" surety --root root"#;
    build(&folder, install);
    does_the_main_job(&folder, "root/bin/surety");
}

#[test]
#[ignore = "builds Surety again; run make test-install"]
fn a_build_script_compiles_a_policy_and_leaves_the_source_alone() {
    // This runs as each of the recipe's commands ends, and what it prints fails the recipe.
    let watch = r#"shared
        find_litter() {
            cargo metadata --format-version 1 |
                jq -r '.packages[] | select(.name == "surety-core").manifest_path' |
                while read -r manifest; do find "${manifest%/crates/*}" -name .lake; done
        }
        trap '[ ! -e Cargo.lock ] || find_litter 2>/dev/null' EXIT"#;
    recipes::follow("A Rust program", &(prelude() + watch));
}
