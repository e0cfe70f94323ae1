#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Every tool of Debian's that works when verified sees its event when isolated, and when both.
# The guest needs: libbpf-tools xdp-tools
# The guest needs: bash ethtool iproute2 libc-bin mdadm openjdk-17-jre-headless

# shellcheck source=kernel/hive/tests/lib/tools.sh
. lib/tools.sh
# shellcheck source=kernel/hive/tools/tests/lib/tracers.sh
. lib/tracers.sh
# shellcheck source=kernel/hive/tools/tests/lib/xdp.sh
. lib/xdp.sh

run_tracers
run_xdp_tools

count_programs >counts
read -r loaded invoked <counts
[ "$loaded" -ge 161 ] || printf 'not '
echo "ok - $loaded programs were isolated and checked, and $invoked of them ran"
