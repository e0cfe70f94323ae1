//! The disk that every machine starts from: a Debian made by debootstrap.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Mutex;

use surety_lab::Arch;

use crate::machine::Hardware;
use crate::{guide, host, workplace};

const SCRIPTS: [&str; 4] = [
    include_str!("host/make-disk.sh"),
    include_str!("guest/first-init.sh"),
    include_str!("guest/install.sh"),
    include_str!("guest/packages"),
];

pub fn folder(arch: Arch) -> PathBuf {
    workplace(&format!("debian-{arch}"))
}

/// What the machines can install, besides what they start with.
fn offered(arch: Arch) -> String {
    match arch {
        Arch::Aarch64 => "libbpf-tools".into(),
        Arch::I386 => unreachable!("it has no packages"),
        Arch::X86_64 => {
            let words = guide::step("1. Install the tools", 0).split_whitespace();
            let tools = words.skip_while(|it| !it.ends_with(".deb")).skip(1);
            let tests = "stress-ng libcap2 libnuma1 lib32gcc-s1 perl psmisc qemu-system-x86";
            Vec::from_iter(tools.filter(|it| *it != "\\").chain([tests])).join(" ")
        }
    }
}

/// Its folder. It is made again when its recipe changes.
pub fn ready(arch: Arch) -> PathBuf {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap();
    let (folder, offered) = (folder(arch), offered(arch));
    let (stamp, recipe) = (folder.join("recipe"), SCRIPTS.concat() + &offered);
    if fs::read_to_string(&stamp).is_ok_and(|it| it == recipe) {
        return folder;
    }

    let (debian, console) = match arch {
        Arch::X86_64 => ("amd64", "ttyS0 no_timer_check"),
        Arch::Aarch64 => ("arm64", "ttyAMA0"),
        Arch::I386 => unreachable!("it has no packages"),
    };
    let script = format!(r#"rm -rf ./*; sh -e "$TESTS/host/make-disk.sh" {debian} {offered}"#);
    host(&folder, &script);
    let one = Hardware {
        cpus: 1,
        ..Hardware::usual(arch)
    };
    let mut qemu = one.qemu();
    qemu.args(["-kernel", "vmlinuz", "-initrd", "initrd"])
        .args(["-netdev", "user,id=net,restrict=on", "-append"])
        .arg(format!("console={console} panic=-1"))
        .current_dir(&folder)
        .stdin(Stdio::null())
        .stdout(File::create(folder.join("console")).unwrap());
    assert!(qemu.status().unwrap().success());
    host(
        &folder,
        "grep 'Debian is installed' console || ! tail console",
    );
    fs::write(stamp, recipe).unwrap();
    folder
}
