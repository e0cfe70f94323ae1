#!/bin/sh
# No unit has failed, and a container runs under Docker's profile. With the JIT, every filter since the
# first has had proved code.
counter() { sed -n "s/^$1 //p" /proc/surety_jit/counters; }

systemctl is-system-running --wait || { systemctl --failed && exit 1; }
tar --create --directory / usr/bin/busybox bin/busybox --ignore-failed-read --dereference --hard-dereference |
    docker import - busybox
docker run --rm busybox /bin/busybox grep 'Seccomp:.2' /proc/self/status
docker run --rm busybox /bin/busybox unshare -U true 2>&1 | grep 'not permitted'
ss --tcp 'sport = :22' | grep ESTAB

if [ -e /proc/surety_jit ]; then
    cat /proc/surety_jit/counters
    [ "$(sysctl --values kernel.surety_jit.mode)" = require ]
    [ "$(counter seccomp_native)" -gt 10 ]
    [ "$(counter inet_diag_native)" -gt 0 ]
    [ "$(awk '/fallback|failed|_off/ { sum += $2 } END { print sum }' /proc/surety_jit/counters)" = 0 ]
    [ "$(counter helper_built_in)" = 1 ]
fi
