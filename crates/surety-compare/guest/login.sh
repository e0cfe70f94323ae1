#!/bin/sh
# Starts Debian's sshd from $PACKAGE, with $PRELOAD if that is set, and logs in $LOGINS times with a
# key. For each login it prints how many microseconds of processor time all processes took.

# The host has neither sshd's user nor a reason to know these keys.
printf '%s\n' root:x:0:0::/tmp:/bin/sh sshd:x:100:65534::/run/sshd:/bin/false >passwd
echo 'root:*:1::::::' >shadow
mount --bind passwd /etc/passwd
mount --bind shadow /etc/shadow
mkdir -m 755 /run/sshd
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
echo "[127.0.0.1]:2222 $(cat host_key.pub)" >known_hosts

group=/sys/fs/cgroup/login
mkdir $group
helper=$(sed -n 's/^helper_pid //p' /proc/surety_jit/counters 2>/dev/null) || true
for process in $$ $helper; do echo "$process" >$group/cgroup.procs; done
used() { read -r _ microseconds <$group/cpu.stat; }

LD_LIBRARY_PATH=$PACKAGE/usr/lib/x86_64-linux-gnu LD_PRELOAD=${PRELOAD:-} "$PACKAGE/usr/sbin/sshd" \
    -f /dev/null -E "$PWD/sshd.log" -h "$PWD/host_key" -o ListenAddress=127.0.0.1:2222 \
    -o "AuthorizedKeysFile=$PWD/user_key.pub" -o StrictModes=no
until grep -q 'Server listening' sshd.log; do sleep 0.1; done

for _ in $(seq "$LOGINS"); do
    used
    before=$microseconds
    if ssh -n -F /dev/null -i user_key -o UserKnownHostsFile=known_hosts -o BatchMode=yes \
        -p 2222 root@127.0.0.1 'echo welcome' >greeting && read -r word <greeting; then
        used
        echo "$word $((microseconds - before))"
    else
        echo refused
    fi
done
