//! The policies in `examples/` do what they say, with real programs.

use crate::Folder;
use crate::traced::{self, AWAIT};

fn run(example: &str) -> String {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
    format!("surety run '{examples}/{example}.scpl' --")
}

#[test]
fn read_only_runs_git_log_and_changes_nothing() {
    let (folder, run) = (Folder::new().with("note", "kept\n"), run("read-only"));
    let commit = "git init -q && git add note &&
        git -c user.name=Me -c user.email=me@example.com commit -qm First";
    folder.sh(commit).success();
    let reading = "git log --format=%s; git show HEAD:note | sort; grep -c kept note; find note";
    let printed = folder.sh(&format!("{run} sh -c '{reading}'")).success();
    assert_eq!(printed, "First\nkept\n1\nnote\n");

    for change in [
        "touch new",
        "rm note",
        "mv note new",
        "chmod 0 note",
        "sh -c 'echo lost >>note'",
        "sh -c 'echo lost 1<>note'",
        "git add p.scpl",
    ] {
        let finished = folder.sh(&format!("{run} {change}"));
        assert!(finished.stderr.contains("Read-only"), "{finished:#?}");
    }
    // It opens the file as git opens /dev/null.
    let source = "#include <fcntl.h>\n#include <unistd.h>
        int main(void) { return write(open(\"note\", O_RDWR), \"lost\", 4) != 4; }";
    let folder = folder.with("edit.c", source);
    folder.sh("cc edit.c -o edit").success();
    assert_eq!(folder.sh(&format!("{run} ./edit <note")).status, 1);
    assert_eq!(folder.read("note"), b"kept\n");
}

#[test]
fn no_network_denies_sockets_and_rings_on_every_abi() {
    let (folder, run) = (traced::folder(), run("no-network"));
    let sending = folder.sh(&format!("{run} bash -c ': >/dev/udp/127.0.0.1/9'"));
    sending.fails(1, &["socket: Permission denied"]);
    let status = |case| folder.sh(&format!("{run} ./traced {case}")).status;
    assert_eq!(status("sockets"), 0);
    assert_eq!(status("ring"), libc::ENOSYS);
    if traced::has_x86(&folder) {
        assert_eq!(status("x86"), 0);
        assert_eq!(status("x86-sockets"), 0);
    }
}

#[test]
fn the_daemon_serves_and_neither_writes_nor_connects() {
    let (folder, run) = (Folder::new().with("page", "served\n"), run("daemon"));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let connecting = folder.sh(&format!("{run} bash -c ': >/dev/tcp/127.0.0.1/{port}'"));
    connecting.fails(1, &["connect: Operation not permitted"]);
    folder
        .sh(&format!("{run} touch new"))
        .fails(1, &["Permission denied"]);
    drop(listener);

    let finished = folder.sh(&format!(
        "{AWAIT} {run} busybox httpd -f -p 127.0.0.1:{port} & trap \"kill $!\" EXIT
        await 'busybox wget -Y off -qO - http://127.0.0.1:{port}/page 2>/dev/null'"
    ));
    assert_eq!(finished.success(), "served\n");
}
