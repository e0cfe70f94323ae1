//! A policy that was learned on x86-64, in an arm64 guest.

use crate::Folder;

/// Installs the filter of `filter.h`, and runs a command.
const CONFINE: &str = r#"
#include <unistd.h>
#include "filter.h"
int main(int count, char **words) { return surety_install() || execv(words[1], words + 1); }
"#;

/// Under `kill_process`, the program's success shows that nothing was denied.
const TRIAL: &str = r#"
set -e
cc -pthread workers.c -o here
"$SURETY" learn -o learned.scpl -- ./here 1 >/dev/null
sed 's/^default .*/default kill_process/' learned.scpl >fatal.scpl
for policy in learned fatal; do
    "$SURETY" compile $policy.scpl --machine aarch64 -o filter.h
    aarch64-linux-gnu-gcc -static confine.c -o $policy
done
aarch64-linux-gnu-gcc -pthread workers.c -o there
# The kernel's options have paths from the repository's root.
cd "$CARGO_MANIFEST_DIR/../.."
lab run $SURETY_TEST_ARM_KERNEL -- \
    sh -c 'cd "$0" && ./fatal ./there 16 && ./learned ./there 2 more' "$OLDPWD"
"#;

#[test]
#[ignore = "boots a guest"]
fn a_threaded_program_runs_on_arm64_and_can_do_no_more() {
    let workers = include_str!("../cli/programs/workers.c");
    let finished = Folder::with(&[("workers.c", workers), ("confine.c", CONFINE)]).sh(TRIAL);
    finished.shows(0, &["256\n4\nsocket 1\nmkdir 1\ncreate 1\nfork 1\n"]);
}
