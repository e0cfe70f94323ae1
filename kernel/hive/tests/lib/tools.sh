# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# Runs a tool as Debian ships it, verified and then isolated, and looks for an event in its output.

MODES=${MODES:-verify isolate both}
# Without it, each line that a tool prints reads the host's time zone, which is a further event.
export TZ=UTC0
echo require >/proc/sys/kernel/hive_check
echo 1 >/proc/sys/kernel/bpf_stats_enabled
: >ran

is_running() {
	grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# A tool that waits has attached its programs, and has printed what they sent.
await_idle() {
	while is_running "$1" && ! grep -qs 'poll\|nanosleep\|pause\|sigsuspend' "/proc/$1/wchan"; do
		sleep 0.05
	done
}

await_no_programs() {
	until [ "$(hive-list | wc -l)" = 1 ]; do sleep 0.05; done
}

list_programs() {
	hive-list | sed 1d >loaded
}

# Takes the mode, the command that causes the event, and the tool's command.
watch() {
	mode=$1 event=$2
	shift 2
	hive-isolate --mode "$mode" "$@" >output 2>&1 &
	tool=$!
	await_idle $tool
	(eval "$event") >event-output 2>&1 || true
	sleep 0.2
	await_idle $tool
	list_programs
	kill -INT $tool 2>/dev/null || true
	wait $tool || true
}

are_programs_sound() {
	case $1 in
	verify) wanted='verified no 0' ;;
	isolate) wanted='isolated yes 0' ;;
	both) wanted='both yes 0' ;;
	esac
	[ "$(awk '{ print $3, $4, $5 }' loaded | sort -u)" = "$wanted" ]
}

# Takes a name, a pattern for the output, and a function that makes that output in a mode.
in_each_mode() {
	name=$1 pattern=$2 observe=$3
	shift 3
	for each in $MODES; do
		await_no_programs
		"$observe" "$each" "$@"
		if ! grep -qE -- "$pattern" output || ! are_programs_sound "$each"; then
			echo "not ok - $name: in the mode $each"
			tail -n 20 output event-output loaded | sed 's/^/# /'
			return
		fi
		[ "$each" != isolate ] || sed "s/^/${name%% *} /" loaded >>ran
	done
	echo "ok - $name"
}

# Takes a pattern, the command that causes the event, and the tool's command.
sees() {
	pattern=$1 event=$2
	shift 2
	in_each_mode "$*" "$pattern" watch "$event" "$@"
}

# Takes a pattern for the complaint, the cause, and the tool's command.
fails_anyway() {
	pattern=$1 cause=$2
	shift 2
	watch verify : "$@"
	if grep -q -- "$pattern" output; then
		echo "ok - $* # SKIP it fails when verified too: $cause"
	else
		echo "not ok - $* does not fail as expected"
	fi
}

# Takes a pattern, an event and the cause, for a tool that starts and then misses the event.
is_blind_anyway() {
	watch verify "$2" "$4"
	! grep -qE -- "$1" output || printf 'not '
	echo "ok - $4 # SKIP it sees nothing when verified too: $3"
}

# One tool may be run several times, and has each of its programs once.
count_programs() {
	awk '{ key = $1 " " $3 " " $8; count += !(key in runs); runs[key] += $7 }
		END { for (key in runs) invoked += runs[key] > 0; print count, invoked }' ran
}
