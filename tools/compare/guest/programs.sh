#!/bin/sh
# Has one of Debian's programs sandbox itself, and prints the filters that it installs.

# Tries a command for as long as the latest background job lives.
await() {
    until "$@"; do
        kill -0 $!
        sleep 0.2
    done
}

run_qemu() {
    echo quit | qemu-system-x86_64 -machine none -display none -monitor stdio \
        -sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny
}

# It installs filters both before the login and after.
run_vsftpd() {
    mkdir -p /run/vsftpd/empty
    { grep '^root:\|^nobody:' /etc/passwd; echo ftp:x:100:100::/run/vsftpd/empty:/bin/false; } >/run/passwd
    mount --bind /run/passwd /etc/passwd
    printf '%s\n' listen=YES listen_address=127.0.0.1 anonymous_enable=YES seccomp_sandbox=YES \
        >/run/vsftpd.conf
    vsftpd /run/vsftpd.conf &
    await bash -ec 'exec 3<>/dev/tcp/127.0.0.1/21
        printf "%s\r\n" "USER ftp" "PASS guest" QUIT >&3
        grep ^230 <&3'
}

run_tor() {
    printf '%s\n' 'Sandbox 1' 'DisableNetwork 1' 'SocksPort 0' 'DataDirectory /run/tor' >/run/torrc
    tor -f /run/torrc >/run/tor.log &
    await grep 'Bootstrapped 0%' /run/tor.log
}

run_man() {
    printf '.TH PAGE 1\n.SH NAME\npage \\- a page\n' >/run/page.1
    man -l /run/page.1 | grep 'a page'
}

# A service that is confined as systemd's own are.
run_systemd() {
    mkdir -p /run/systemd/system /run/units
    cat >/run/units/confined.service <<UNIT
[Unit]
DefaultDependencies=no
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
ExecStart=/bin/sh -c :
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM
SystemCallArchitectures=native
RestrictAddressFamilies=AF_UNIX AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
MemoryDenyWriteExecute=yes
UNIT
    XDG_RUNTIME_DIR=/run SYSTEMD_UNIT_PATH=/run/units /lib/systemd/systemd --user --unit=confined.service
}

# It has no sandbox for root.
run_chromium() {
    /usr/bin/unshare --map-user=1000 --map-group=1000 /usr/lib/chromium/chromium --headless \
        --disable-gpu --user-data-dir=/run/chromium --dump-dom 'data:text/html,<p>rendered' | grep rendered
}

echo prefer >/proc/sys/kernel/surety_jit/mode
./capture >/run/filters &
await grep -qx "helper_pid $!" /proc/surety_jit/counters
"run_$1" >&2
sort -u /run/filters
