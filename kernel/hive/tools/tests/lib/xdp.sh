# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Each of Debian's xdp-tools. Packets come in on "in" from the namespace "far", and can go on through "out".

OBJECTS=/usr/lib/aarch64-linux-gnu/bpf
SEND='far ping -c 3 -i 0.1 -W 1 10.0.0.1; sleep 1.2'
RECEIVED='Packets received +: [1-9]'

# The shell would take busybox's.
ip() {
	/bin/ip "$@"
}

far() {
	ip netns exec far "$@"
}

set_up_links() {
	mount -t bpf bpf /sys/fs/bpf
	mkdir -p /run/netns
	ip netns add far
	for link in in out; do
		ip link add $link address 02:00:00:00:00:0${#link} type veth peer name $link netns far
		ip link set $link up
		far ip link set $link up
		# Without it, a veth takes no redirected packet.
		far ethtool -K $link gro on
	done
	ip address add 10.0.0.1/24 dev in
	ip address add fd00::1/64 dev in nodad
	far ip address add 10.0.0.2/24 dev in
	far ip address add fd00::2/64 dev in nodad
	far ip neighbour add 10.0.0.1 lladdr 02:00:00:00:00:02 dev in
}

# Takes the mode, the policy, the features, and the rule that the packets match.
filter() {
	mode=$1 policy=$2 features=$3
	shift 3
	{
		hive-isolate --mode "$mode" xdp-filter load --policy "$policy" --features "$features" in
		hive-isolate --mode "$mode" xdp-filter "$@"
		far timeout 1 bash -c 'echo >/dev/udp/10.0.0.1/9; echo >/dev/tcp/10.0.0.1/9' >event-output 2>&1 || true
		list_programs
		xdp-filter status
		xdp-filter unload in
	} >output 2>&1 || true
}

# Two programs share the dispatcher, and the second drops what the first lets through.
chain() {
	{
		hive-isolate --mode "$1" xdp-loader load --pin-path /sys/fs/bpf/chain in \
			$OBJECTS/xdpfilt_alw_tcp.o $OBJECTS/xdpfilt_dny_udp.o
		far ping -c 1 -W 1 10.0.0.1 || echo dropped
		list_programs
		xdp-loader unload --all in
		far ping -c 1 -W 5 10.0.0.1 && echo passed
		rm -r /sys/fs/bpf/chain
	} 2>&1 | tr '\n' ' ' >output
}

# xdpdump traces the entry and the exit of a program that is loaded already.
dump() {
	hive-isolate --mode "$1" xdp-filter load --features udp in
	watch "$1" "$SEND" xdpdump --interface in --rx-capture entry,exit
	xdp-filter unload in
}

# Takes the mode and the object.
load_for_sockets() {
	{
		hive-isolate --mode "$1" xdp-loader load in "$OBJECTS/$2"
		far ping -c 1 -W 5 10.0.0.1
		list_programs
		xdp-loader unload --all in
	} >output 2>&1 || true
}

# The monitor sees the exceptions of a redirect to a link that is down.
monitor() {
	ip link set out down
	watch "$1" "hive-isolate --mode $1 timeout -s INT 6 xdp-bench redirect in out & sleep 3; $SEND; wait" \
		xdp-monitor --stats --extended --interval 1
	ip link set out up
}

run_xdp_tools() {
	set_up_links

	for action in drop pass tx; do
		for work in no-touch read-data swap-macs; do
			sees "$RECEIVED" "$SEND" xdp-bench $action --program-mode $work --interval 1 in
		done
	done
	sees "$RECEIVED" "$SEND" xdp-bench redirect --stats --interval 1 in out
	for action in redirect-map redirect-multi; do
		sees 'Packets transmitted +: [1-9]' "$SEND" xdp-bench $action --load-egress --stats --interval 1 in out
	done
	for work in no-touch touch round-robin l4-proto l4-filter l4-hash; do
		sees "$RECEIVED" "$SEND" xdp-bench redirect-cpu --cpu 0 --cpu 1 --program-mode $work --interval 1 in
	done
	for action in drop pass redirect; do
		sees "$RECEIVED" "$SEND" xdp-bench redirect-cpu --cpu 0 --remote-action $action \
			--redirect-device out --interval 1 in
	done

	for policy in allow deny; do
		hit=' +[1-9][0-9]*$'
		in_each_mode "xdp-filter $policy tcp" " 9 .*$hit" filter $policy tcp port 9
		in_each_mode "xdp-filter $policy udp" " 9 .*$hit" filter $policy udp port 9
		in_each_mode "xdp-filter $policy ip" "10.0.0.1 .*$hit" filter $policy ipv4,ipv6 ip 10.0.0.1
		in_each_mode "xdp-filter $policy ethernet" ":02 .*$hit" filter $policy ethernet ether 02:00:00:00:00:02
		in_each_mode "xdp-filter $policy all" " 9 .*$hit" filter $policy all port 9
	done

	in_each_mode 'xdp-loader with two programs' 'dropped .* passed' chain
	for object in xsk_def_xdp_prog.o xsk_def_xdp_prog_5.3.o; do
		in_each_mode "xdp-loader $object" ' 1 packets received' load_for_sockets $object
	done
	in_each_mode xdp-monitor 'Errors recorded +: [1-9]' monitor
	sees 'packet size 98 bytes' "$SEND" xdpdump --interface in --load-xdp-program
	in_each_mode 'xdpdump on a program' '@exit\[PASS\]: packet size 98 bytes' dump
	fails_anyway 'live packet mode' 'it probes with a shorter packet than Linux takes now' xdp-trafficgen udp in
}
