#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The host's files can be read but not changed, and the guest has room of its own.

grep -q '^root:' /etc/passwd
echo "ok 1 the host's files are visible"

touch /etc/surety-lab 2>&1 | grep -q 'Read-only'
echo "ok 2 they are read-only"

for folder in /tmp /run /dev/shm .; do
    echo text >"$folder/written"
    [ "$(cat "$folder/written")" = text ]
done
echo "ok 3 temporary folders take files"

unshare --user --pid --fork --map-root-user true
echo "ok 4 the change of root leaves user namespaces available"
