#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# A few of Debian's tools. The feature in ../tools has the rest.
# The guest needs: libbpf-tools

# shellcheck source=kernel/hive/tests/lib/tools.sh
. lib/tools.sh

sees 'cat .* /proc/version' 'cat /proc/version' opensnoop
sees '-> [0-9]+ +: [1-9]' 'sleep 0.1' runqlat
sees ' marked' 'env echo marked' execsnoop
sees 'renice .*CAP_SYS_NICE' 'renice -n -1 $$' capable
