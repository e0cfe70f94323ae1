#!/bin/sh
# One of Debian's tracers, isolated and checked, sees a file being opened.
counter() { sed -n "s/^$1 //p" /proc/hive/counters; }

apt-get install --no-install-recommends libbpf-tools
sysctl kernel.hive_default=isolate kernel.hive_check=require
stdbuf -oL opensnoop >/tmp/opened &
until grep /etc/hostname /tmp/opened; do
    kill -0 $!
    cat /etc/hostname
    sleep 1
done
kill $!
sysctl kernel.hive_default=verify
[ "$(counter isolated)" -gt 0 ]
[ "$(counter check_passed)" -gt 0 ]
