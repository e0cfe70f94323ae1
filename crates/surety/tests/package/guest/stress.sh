#!/bin/sh
# Runs each stressor in $STRESSORS on every processor for ten seconds, and prints how it ended.
command -v stress-ng >/dev/null || apt-get install --no-install-recommends stress-ng >&2
mkdir -p /var/tmp/stress
cd /var/tmp/stress || exit
chmod 777 .
for stressor in $STRESSORS; do
    status=0
    # It will not execute programs as root.
    setpriv --reuid user --regid user --clear-groups \
        stress-ng "--$stressor" "$(nproc)" --timeout 10 --verify --oom-avoid >&2 </dev/null || status=$?
    echo "stress-ng $stressor: status $status"
done
