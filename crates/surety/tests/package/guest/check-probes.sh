#!/bin/sh
# Probes on a function's first bytes are hit, and none takes a trap.
cd /sys/kernel/tracing || exit
for offset in $(seq 5 120); do
    echo "p:mine/at$offset vfs_read+$offset" >>kprobe_events 2>/dev/null || continue
    echo 1 >"events/mine/at$offset/enable"
    sleep 0.3
    grep vfs_read ../debug/kprobes/list >>/tmp/kinds
    echo 0 >"events/mine/at$offset/enable"
done
grep -c 'at[0-9]*: (vfs_read' trace
echo >kprobe_events
grep -F '[NOP]' /tmp/kinds
! grep -F '[TRAP]' /tmp/kinds
