#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Measures what docs/kernel/hive.md reports, and fails if a target is missed.
set -eu

surety=$1
bench=$(dirname "$0")
tools=$bench/../tools
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

measure() {
	"$surety" kernel test --arch aarch64 --timeout 3600 --verbose "$@"
}

# Each mode has a boot of its own, since Apache takes 2% more under whichever comes second.
servers() {
	status=0
	measure --with "$tools,$tools/bench" --count-instructions --env "MODE=$1" bench/servers \
		>"$scratch/$1.log" || status=$?
	cat "$scratch/$1.log"
	awk '/ traced /{ print $3, $NF }' "$scratch/$1.log" >"$scratch/$1"
	return $status
}

measure --with "$tools,$bench" bench/verifier
measure --with "$tools,$bench" --count-instructions bench/costs
measure --with "$tools,$tools/bench" --count-instructions bench/packets
servers verify &
servers isolate || { wait && exit 1; }
wait $!
echo "Isolation adds at most 3%:"
paste "$scratch/verify" "$scratch/isolate" | awk '{
	printf "%s %+.1f%%\n", $1, 100 * ($4 / $2 - 1)
	held += $1 == $3 && $4 <= 1.03 * $2
} END { exit held != 4 }'
