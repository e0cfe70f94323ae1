//! A header for C and C++.

use surety_core::Abi;

use super::{BANNER, Embedding, Installer};

/// Accepts a C identifier.
pub fn parse_prefix(text: &str) -> Result<String, &'static str> {
    let starts_well = text.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well
        && text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_')
    {
        Ok(text.into())
    } else {
        Err("not a C identifier")
    }
}

/// Defines `PREFIX_filter`, `PREFIX_install` and `PREFIX_install_thread`.
pub fn header(embedding: &Embedding, prefix: &str) -> String {
    let guard = format!("{}_FILTER_H", prefix.to_ascii_uppercase());
    let length = embedding.lines.len();
    let rows = embedding.rows(|fields, comment| format!("{{ {fields} }}, /* {comment} */"));
    let machines = machine_check(embedding);
    let (success, unsynchronised) = if embedding.listens() {
        ("the notification descriptor", "")
    } else {
        (
            "0",
            "    if (result > 0) { /* A thread could not be synchronised. */
        errno = ESRCH;
        return -1;
    }
",
        )
    };
    let installer = |installer: &Installer| {
        let ([what, how], suffix) = (installer.description(), installer.suffix);
        format!(
            "/* {what}
 * {how}
 * Returns {success}, or -1 with errno set. */
static inline int {prefix}_install{suffix}(void)
{{
    return {prefix}_install_with({:#x}UL);
}}

",
            installer.flags.bits()
        )
    };
    let installers = String::from_iter(embedding.installers.iter().map(installer));
    format!(
        "/* {BANNER} */

#ifndef {guard}
#define {guard}

{machines}#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#if !defined(_DEFAULT_SOURCE) && !defined(_GNU_SOURCE)
long syscall(long, ...); /* Strict ISO C hides it. */
#endif

static const struct sock_filter {prefix}_filter[{length}] = {{
{rows}}};

/* Sets no_new_privs and installs the filter with these flags. */
static inline int {prefix}_install_with(unsigned long flags)
{{
    struct sock_fprog program = {{ {length}, (struct sock_filter *){prefix}_filter }};
    long result;

    if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) != 0)
        return -1;
    result = syscall(SYS_seccomp, (unsigned long)SECCOMP_SET_MODE_FILTER, flags, &program);
{unsynchronised}    return (int)result;
}}

{installers}#endif
"
    )
}

/// Stops a build for an ABI that the filter would take for foreign.
fn machine_check(embedding: &Embedding) -> String {
    if embedding.abis.is_empty() {
        return String::new();
    }
    let tests = embedding
        .abis
        .iter()
        .map(|&abi| format!("!({})", test(abi)));
    let tests = Vec::from_iter(tests).join(" && \\\n    ");
    format!(
        "#if {tests}\n#error \"{}\"\n#endif\n\n",
        embedding.refusal()
    )
}

/// How the preprocessor tells that it builds for an ABI.
const fn test(abi: Abi) -> &'static str {
    match abi {
        Abi::X86_64 => "defined(__x86_64__) && !defined(__ILP32__)",
        Abi::X86 => "defined(__i386__)",
        Abi::X32 => "defined(__x86_64__) && defined(__ILP32__)",
        Abi::Aarch64 => "defined(__AARCH64EL__) && !defined(__ILP32__)",
        Abi::Arm => "defined(__ARMEL__) && defined(__ARM_EABI__)",
        Abi::Riscv64 => "defined(__riscv) && defined(__LP64__)",
    }
}
