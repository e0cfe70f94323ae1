#!/bin/sh
# Debian's tracers work, isolated and checked.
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
runqlat 1 1 | grep distribution
cpudist 1 1 | grep distribution
vfsstat 1 1 | grep READ
sysctl kernel.hive_default=verify
[ "$(counter isolated)" -gt 0 ]
[ "$(counter check_passed)" -gt 0 ]
