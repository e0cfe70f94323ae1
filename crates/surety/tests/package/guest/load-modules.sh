#!/bin/sh
# Tries every module, and prints a line for each. On any kernel, nettel would map RAM as its flash.
names=$(cut -d: -f1 "/lib/modules/$(uname -r)/modules.dep" | sed 's|.*/||; s|\.ko.*||' | grep -vx nettel)
for name in $names; do
	if modprobe "$name" 2>&1; then echo "$name: loaded"; fi
done
