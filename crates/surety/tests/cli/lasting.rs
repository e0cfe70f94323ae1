//! A learned policy under other libcs, larger input, failures and container runtimes.

use crate::Folder;
use crate::traced::sample;

/// What `workers` prints with the most threads, when all that it tries besides is denied.
const CONFINED: &str = "4096\nsocket 1\nmkdir 1\ncreate 1\nfork 1\n";

/// The options with which a compiler links against the glibc of a sysroot, and loads that.
fn with_glibc(version: &str) -> Option<String> {
    let root = sample(&format!("glibc-{version}"))? + "/x86_64-conda-linux-gnu/sysroot";
    Some(format!(
        "cc -std=gnu11 --sysroot='{root}' -B'{root}/usr/lib64' -L'{root}/lib64' -L'{root}/usr/lib64' \
        -Wl,--disable-new-dtags,-rpath,'{root}/lib64',-I,'{root}/lib64/ld-linux-x86-64.so.2'"
    ))
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "its sysroots are x86-64's")]
fn a_policy_learned_on_one_glibc_holds_on_every_libc() {
    let (Some(old), Some(new)) = (with_glibc("2.17"), with_glibc("2.39")) else {
        return;
    };
    let folder = Folder::new().with("workers.c", include_str!("programs/workers.c"));
    let builds = [
        ("own", "cc"),
        ("2.17", &old),
        ("2.39", &new),
        ("static", "cc -static"),
        ("musl", "musl-gcc"),
    ];
    for (name, compiler) in builds {
        (folder.sh(&format!("{compiler} -pthread workers.c -o {name}"))).success();
    }
    for version in ["2.17", "2.39"] {
        let loaded = folder.sh(&format!("LD_TRACE_LOADED_OBJECTS=1 ./{version}"));
        let mut lines = loaded.stdout.lines();
        assert!(lines.any(|it| it.contains("libc.so.6") && it.contains(version)));
    }
    for (teacher, _) in &builds[..3] {
        folder.sh("rm -f l.scpl").success();
        folder.learn(&format!("./{teacher} 1"));
        for (name, _) in builds {
            let watched = folder.sh(&format!("surety run --explain l.scpl -- ./{name} 64"));
            // A static glibc looks for its own path, and does without.
            let is_optional = name == "static" && watched.stderr.lines().count() == 2;
            let expected = if is_optional { "denied: readlink" } else { "" };
            assert_eq!(
                watched.stderr.split('(').next(),
                Some(expected),
                "{teacher} to {name}"
            );
            let trying = format!("surety run l.scpl -- ./{name} 64 more");
            assert_eq!(folder.sh(&trying).success(), CONFINED);
        }
        assert_eq!(folder.sh("surety lint l.scpl").success(), "");
    }
}

#[test]
fn a_program_can_report_a_failure_and_abort() {
    let source = "#include <assert.h>\nint main(int count, char **words) { assert(count == 1); }";
    let folder = Folder::new()
        .with("assert.c", source)
        .with("library.c", "int answer;");
    let build = "cc -shared library.c -o libanswer.so &&
        cc assert.c -o assert -Wl,--no-as-needed,-rpath,. -L. -lanswer";
    folder.sh(build).success();
    folder.learn("./assert");
    let failing = "exec surety run l.scpl -- ./assert more";
    (folder.sh(failing)).fails(128 + libc::SIGABRT, &["count == 1"]);
    (folder.sh(&format!("rm libanswer.so; {failing}"))).fails(127, &["libanswer.so"]);
    folder.check_learned(&["write 2"], &["write 1", "kill 1 SIGKILL", "tgkill 1 1 9"]);
}

#[test]
fn gos_runtime_gets_what_it_calls_only_under_load() {
    let source = r#"package main
        import ("fmt"; "os"; "strconv")
        var sink []byte
        func main() {
            count, _ := strconv.Atoi(os.Args[1])
            for i := 0; i < count; i++ { sink = make([]byte, 1<<16) }
            fmt.Println("done")
        }"#;
    let folder = Folder::new().with("allocate.go", source);
    (folder.sh("GOCACHE=$PWD/cache go build allocate.go")).success();
    folder.learn("./allocate 1");
    let loaded = folder.sh("surety run --explain l.scpl -- ./allocate 20000");
    assert_eq!(loaded.success(), "done\n");
}

#[test]
fn io_uring_is_named_as_open_and_can_be_hidden_from_the_command() {
    let source = r#"#include <errno.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(void) {
            char parameters[120] = {0};
            /* Linux itself answers EINVAL to a ring without entries. */
            if (syscall(SYS_io_uring_setup, 0, parameters) < 0 && errno == ENOSYS) sync();
        }"#;
    let folder = Folder::new().with("ring.c", source);
    folder.sh("cc ring.c -o ring").success();
    let learn = "surety learn -o l.scpl -- ./ring";
    (folder.sh(learn)).fails(0, &["leaves something open: io-uring"]);
    assert!(folder.learned().contains("# Open: io-uring"));

    let folder = folder.with(
        "l.scpl",
        "default errno(EPERM)\nerrno(ENOSYS) io_uring_setup\n",
    );
    let said = folder.sh(learn).stderr;
    assert!(!said.contains("warning"), "{said}");
    folder.check_learned(&["sync"], &[]);
    assert_eq!(folder.sh("surety lint l.scpl").success(), "");
}

/// Takes a command of busybox, `noNewPrivileges` and a runtime. Without that setting a runtime
/// installs the filter earlier.
const CONTAINER: &str = r#"
# crun refuses a machine that mixes both versions of cgroups.
[ $3 = runc ] || mount -t tmpfs none /sys/fs/cgroup
jq --slurpfile profile l.json ".linux.seccomp = \$profile[0] | .process.terminal = false
    | .process.args = [\"/busybox\", \"$1\"] | .process.noNewPrivileges = $2
    | del(.linux.resources)" plain.json >config.json
shift 2
exec "$@" --root state run tight-$$
"#;

#[test]
fn a_container_starts_under_a_learned_profile() {
    let folder = Folder::new().with("container", CONTAINER);
    let prepare = "mkdir rootfs && cp \"$(command -v busybox)\" rootfs/ &&
        runc spec --rootless && mv config.json plain.json";
    folder.sh(prepare).success();
    let start = |applet: &str, forbids_privileges: bool, runtime: &str| {
        let script = format!("container {applet} {forbids_privileges} {runtime}");
        folder.sh(&format!(
            "surety convert l.scpl --to oci -o l.json 2>/dev/null &&
            timeout 60 unshare --map-root-user --mount sh -e {script}"
        ))
    };
    for runtime in ["runc --rootless true", "crun --cgroup-manager disabled"] {
        folder.sh("rm -f l.scpl").success();
        folder.learn("rootfs/busybox arch");
        assert_ne!(start("arch", false, runtime).status, 0);
        let adding = format!("surety learn -o l.scpl --runtime {}", &runtime[..4]);
        assert_eq!(folder.sh(&adding).status, 0);
        for forbids_privileges in [true, false] {
            let printed = start("arch", forbids_privileges, runtime).success();
            assert_eq!(printed.trim(), std::env::consts::ARCH);
            start("ifconfig", forbids_privileges, runtime).fails(1, &["not permitted"]);
        }
        folder.check_learned(&[], &["socket AF_INET", "mount", "openat 0 0 O_CREAT"]);
    }
}
