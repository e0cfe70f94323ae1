/*
 * Makes an unmodified sshd install a compiled policy in place of its own filter.
 *
 *   surety compile sshd-preauth.scpl --format c -o policy.h
 *   cc -shared -fPIC -I. sshd-preload.c -o sshd-preload.so
 *   LD_PRELOAD=$PWD/sshd-preload.so /usr/sbin/sshd
 */
#include <stdarg.h>
#include <stdlib.h>

#include "policy.h"

int prctl(int option, ...)
{
    unsigned long arguments[4];
    va_list list;

    if (option == PR_SET_SECCOMP) {
        /* Told of a failure, sshd would carry on without a sandbox. */
        if (surety_install() != 0)
            abort();
        return 0;
    }
    va_start(list, option);
    for (int i = 0; i < 4; i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);
    return syscall(SYS_prctl, option, arguments[0], arguments[1], arguments[2], arguments[3]);
}
