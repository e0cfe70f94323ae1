#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Instructions for a request to each server: untraced, and under all of Debian's tracers at once.
# MODE says whether those are verified or isolated.
# The guest needs: libbpf-tools bash libc-bin
# The guest needs: nginx apache2-bin memcached redis-server

# shellcheck source=kernel/hive/tests/lib/tools.sh
. lib/tools.sh
echo 0 >/proc/sys/kernel/bpf_stats_enabled

SERVERS='nginx:http:8001 apache:http:8002 memcached:memcached:8003 redis:redis:8004'
# Those that work on this Linux, and need no disk array or JVM.
TOOLS='bashreadline biolatency biopattern bitesize capable cpudist drsnoop execsnoop exitsnoop
	ext4dist ext4slower filelife filetop:1000 funclatency:vfs_read gethostlatency hardirqs killsnoop
	klockstat mdflush mountsnoop offcputime oomkill opensnoop runqlat runqlen runqslower sigsnoop
	softirqs solisten syscount tcpconnect tcpconnlat tcplife tcprtt tcpstates tcpsynbl tcptop:1000
	tcptracer vfsstat:1000 wakeuptime'

start_servers() {
	mkdir /run/site
	printf %01024d 0 >/run/site/value
	mount -t tmpfs none /var/lib
	mkdir /var/lib/nginx
	cat >/run/nginx.conf <<-END
		user nobody nogroup;
		events {}
		http { access_log off; server { listen 127.0.0.1:8001; root /run/site; } }
	END
	cat >/run/apache.conf <<-END
		# Its threads need this later, when they may no longer read the packages.
		LoadFile /lib/aarch64-linux-gnu/libgcc_s.so.1
		LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
		LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
		ServerName localhost
		Listen 127.0.0.1:8002
		User nobody
		Group nogroup
		PidFile /run/apache.pid
		ErrorLog /run/apache.log
		DocumentRoot /run/site
	END
	nginx -e /run/nginx.log -c /run/nginx.conf
	apache2 -d /run -f /run/apache.conf
	memcached --daemon --user nobody --listen 127.0.0.1 --port 8003
	redis-server --daemonize yes --save '' --bind 127.0.0.1 --port 8004 >/dev/null
	sleep 2
}

# Takes a file for the results. Each is the median of 15 runs, after one that warms up.
time_servers() {
	for server in $SERVERS; do
		arguments=$(echo "${server#*:}" | tr : ' ')
		for _ in $(seq 0 15); do
			# shellcheck disable=SC2086
			time-requests $arguments 500
		done | sed 1d | sort -n | sed -n "8s/^/${server%%:*} /p"
	done >"$1"
}

time_traced() {
	for tool in $TOOLS; do
		# shellcheck disable=SC2046
		hive-isolate --mode "$1" $(echo "$tool" | tr : ' ') >/dev/null 2>>complaints &
		await_idle $!
		is_running $! || echo "not ok - $tool ended"
	done
	time_servers traced
	list_programs
	are_programs_sound "$1" || printf 'not '
	echo "ok - $(wc -l <loaded) programs in the mode $1"
}

start_servers
time_servers untraced
time_traced "${MODE:-isolate}"
paste untraced traced | awk '{ printf "%s - %s: untraced %d traced %d\n", $2 && $4 ? "ok" : "not ok", $1, $2, $4 }'
