#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Instructions for each packet under Debian's XDP programs, verified and isolated.
# The guest needs: xdp-tools ethtool iproute2

# shellcheck source=kernel/hive/tests/lib/tools.sh
. lib/tools.sh
echo 0 >/proc/sys/kernel/bpf_stats_enabled

mount -t bpf bpf /sys/fs/bpf
/bin/ip link add in type veth peer name peer
/bin/ip link set in up
/bin/ip link set peer up
ethtool -K peer gro on

# Takes the mode. libxdp attaches its dispatcher, which calls the program.
time_attached() {
	id=$(/bin/ip link show in | sed -n 's/.*prog.xdp id \([0-9]*\).*/\1/p')
	# Until the programs with which libxdp probes the kernel have been freed.
	sleep 1
	for size in 64 1500; do
		time-xdp "$id" peer $size >"$1-$size"
	done
	list_programs
	are_programs_sound "$1"
}

time_bench() {
	hive-isolate --mode "$1" xdp-bench "$2" --program-mode "$3" --interval 1000 in >output 2>&1 &
	await_idle $!
	time_attached "$1"
	kill -INT $!
	wait $!
}

time_filter() {
	hive-isolate --mode "$1" xdp-filter load --features "$2" in
	hive-isolate --mode "$1" xdp-filter port 9
	time_attached "$1"
	xdp-filter unload in
}

# Takes a name, and a function that times the program in a mode.
compare() {
	name=$1 timer=$2
	shift 2
	for mode in verify isolate; do
		await_no_programs
		"$timer" $mode "$@"
	done
	for size in 64 1500; do
		cat verify-$size isolate-$size | xargs | awk -v name="$name, $size bytes" '{
			printf "%s - %s: alone %d and %d (%.2f), through a veth %d and %d (%.2f)\n",
				$3 <= 1.3 * $1 && $4 <= 1.3 * $2 ? "ok" : "not ok",
				name, $1, $3, $3 / $1, $2, $4, $4 / $2 }'
	done
}

compare 'xdp-bench drop' time_bench drop read-data
compare 'xdp-bench tx' time_bench tx swap-macs
compare 'xdp-filter udp' time_filter udp
compare 'xdp-filter all' time_filter all
