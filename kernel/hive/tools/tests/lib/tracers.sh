# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Each of Debian's libbpf-tools, with an event for it to see.

HISTOGRAM='-> [0-9]+ +: [1-9]'
FETCH='wget -q -O /dev/null http://127.0.0.1:8080/tools.sh; wget -q -O /dev/null "http://[::1]:8080/tools.sh"'
WRITE='dd if=/dev/zero of=/run/disk/marked bs=4096 count=8 conv=fsync; cat /run/disk/marked >/dev/null'
JAVA=/usr/lib/jvm/java-17-openjdk-arm64/bin/java
EXHAUST='echo 1000 >/proc/self/oom_score_adj; exec tail /dev/zero'

set_up_disks() {
	for number in 0 1 2; do
		truncate -s 16M /run/image$number
		losetup /dev/loop$number /run/image$number
	done
	mke2fs /dev/loop0 >/dev/null
	mkdir /run/disk
	mount -t ext4 /dev/loop0 /run/disk
	mdadm --build /dev/md0 --level 0 --raid-devices 2 /dev/loop1 /dev/loop2 2>/dev/null
}

# javagc overruns a buffer if a process has mapped a long path.
shorten_paths() {
	mkdir /run/root
	mount --bind "$(readlink $JAVA | sed "s|$JAVA\$||")" /run/root
}

# keytool waits for its password, and then makes garbage.
watch_java() {
	rm -f /run/password /run/keys
	mkfifo /run/password
	LD_LIBRARY_PATH=/run/root/lib/aarch64-linux-gnu:/run/root/usr/lib/aarch64-linux-gnu \
		/run/root$JAVA -XX:+UseSerialGC -Xint -Xmn1m \
		sun.security.tools.keytool.Main -genkeypair -keyalg EC \
		-dname CN=test -keystore /run/keys </run/password >java-output 2>&1 &
	jvm=$!
	exec 3>/run/password
	until grep -qs password java-output || ! is_running $jvm; do sleep 0.5; done
	watch "$1" "printf 'secret\nsecret\n' >&3; while is_running $jvm; do sleep 0.5; done" javagc -p $jvm -t 1
	exec 3>&-
	mv java-output event-output
}

run_tracers() {
	set_up_disks
	shorten_paths
	httpd -p 8080 -h lib

	sees 'echo marked' 'echo "echo marked" | bash --norc -i' bashreadline
	sees "$HISTOGRAM" "$WRITE" biolatency
	sees "$HISTOGRAM" "$WRITE" biolatency -Q
	sees 'loop0' "$WRITE" biopattern
	sees "$HISTOGRAM" "$WRITE" bitesize
	sees 'renice .*CAP_SYS_NICE' 'renice -n -1 $$' capable
	sees "$HISTOGRAM" 'sleep 0.1' cpudist
	sees '^[0-9:]+ +tail ' "$EXHAUST" drsnoop
	sees ' marked' 'env echo marked' execsnoop
	sees ' code 7$' 'env sh -c "exit 7"' exitsnoop
	sees "$HISTOGRAM" "$WRITE" ext4dist
	sees 'dd .* marked$' "$WRITE" ext4slower -m 0
	sees 'dd .* marked$' "$WRITE" filetop -C 1000
	sees "$HISTOGRAM" 'cat /proc/version' funclatency vfs_read
	sees 'getent .* localhost$' 'getent ahosts localhost' gethostlatency
	sees '^arch_timer +[0-9]' 'sleep 0.1' hardirqs
	in_each_mode javagc '^[0-9:]+ +[0-9]+ +[0-9]+ +[1-9]' watch_java
	sees ' 28 +1 +0' 'kill -WINCH 1' killsnoop
	sees 'pipe_write' 'echo marked | cat' klockstat -n 1000
	sees '\(size_t\)4660' 'dd if=/dev/zero of=/dev/null bs=4660 count=1' ksnoop trace 'vfs_read(count == 4660)'
	sees '^[0-9:]+ +[0-9]+ +dd ' 'dd if=/dev/zero of=/dev/md0 count=1 conv=fsync' mdflush
	sees 'mount\("marked"' 'mount -t tmpfs marked /mnt; umount /mnt' mountsnoop
	sees 'do_nanosleep' 'sleep 0.1' offcputime
	sees 'OOM kill of PID [0-9]+ \("tail"\)' "$EXHAUST" oomkill
	sees 'cat .* /proc/version' 'cat /proc/version' opensnoop
	sees "$HISTOGRAM" 'sleep 0.1' runqlat
	sees '^ +[0-9]+ +: [1-9]' 'timeout 0.5 yes >/dev/null & timeout 0.5 yes >/dev/null' runqlen
	sees '^[0-9:]+ sleep ' 'sleep 0.1' runqslower 1
	sees ' 28 +1 ' 'kill -WINCH 1' sigsnoop
	sees '^timer +[0-9]' 'sleep 0.2' softirqs
	sees 'nc .* 8081 ' 'timeout 0.5 nc -l -p 8081' solisten
	sees '^(sync|\[unknown: 81\]) +1$' sync syscount -T 500
	sees 'wget .* 8080' "$FETCH" tcpconnect
	sees 'wget .* 8080' "$FETCH" tcpconnlat
	sees ' 8080 ' "$FETCH" tcplife
	sees "$HISTOGRAM" "$FETCH" tcprtt
	sees '8080 +SYN_SENT +-> ESTABLISHED' "$FETCH" tcpstates
	sees "$HISTOGRAM" "$FETCH" tcpsynbl
	sees '127.0.0.1:8080' "$FETCH" tcptop -C 1000
	sees '^C .* wget .* 8080' "$FETCH" tcptracer
	sees '^[0-9:]+: +[1-9]' 'cat /proc/version; sleep 1' vfsstat 1 5
	sees 'target: +sleep' 'sleep 0.1' wakeuptime

	is_blind_anyway marked "rm /run/disk/marked; $WRITE; rm /run/disk/marked" \
		'vfs_unlink() has other arguments now' filelife
	is_blind_anyway /proc/version 'stat /proc/version' 'it finds none of its tracepoints' statsnoop
	fails_anyway 'inet_sock.freebind' 'Linux has no such field now' bindsnoop
	for tool in biosnoop biostacks biotop; do
		fails_anyway blk_account_io_start 'Linux has no such function now' $tool
	done
	fails_anyway account_page_dirtied 'Linux has no such function now' cachestat
	fails_anyway migrate_misplaced_page 'Linux has no such function now' numamove
	fails_anyway do_page_cache_ra 'Linux has no such function now' readahead
	fails_anyway kmem_cache_alloc 'Linux has no such function now' slabratetop
	fails_anyway scaling_cur_freq 'the guest has no frequency driver' cpufreq
	fails_anyway 'perf sampling' 'the guest counts no cache events' llcstat
}
