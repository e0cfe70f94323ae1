//! A header for C and C++.

use super::{BANNER, Embedding};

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

/// Defines `PREFIX_filter` and `PREFIX_install`.
pub fn header(embedding: &Embedding, prefix: &str) -> String {
    let guard = format!("{}_FILTER_H", prefix.to_ascii_uppercase());
    let length = embedding.lines.len();
    let rows = embedding.rows(|fields, comment| format!("{{ {fields} }}, /* {comment} */"));
    let (flags, flag_names) = (embedding.flags.bits(), embedding.flag_names());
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
    format!(
        "/* {BANNER} */

#ifndef {guard}
#define {guard}

#include <errno.h>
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

/* Sets no_new_privs and installs the filter, with {flag_names}.
 * Returns {success}, or -1 with errno set. */
static inline int {prefix}_install(void)
{{
    struct sock_fprog program = {{ {length}, (struct sock_filter *){prefix}_filter }};
    long result;

    if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) != 0)
        return -1;
    result = syscall(SYS_seccomp, (unsigned long)SECCOMP_SET_MODE_FILTER, {flags:#x}UL, &program);
{unsynchronised}    return (int)result;
}}

#endif
"
    )
}
