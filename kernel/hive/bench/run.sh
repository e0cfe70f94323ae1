#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Measures what docs/kernel/hive.md reports, and fails if a target is missed.
set -eu

surety=$1
bench=$(dirname "$0")
tools=$bench/../tools

measure() {
	"$surety" kernel test --arch aarch64 --timeout 3600 --verbose "$@"
}

measure --with "$tools,$bench" bench/verifier
measure --with "$tools,$bench" --count-instructions bench/costs
measure --with "$tools,$tools/bench" --count-instructions bench/packets bench/servers
