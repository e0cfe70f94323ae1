#!/bin/sh
# Captures the packets of traffic.c through each expression. Each must select something.

# Port 9 marks the end. Its test comes first, since a load past a packet's end rejects the packet.
count=0
while read -r expression; do
    count=$((count + 1))
    echo "== $expression" >"seen.$count"
    tcpdump -i lo -nn -t -q -l -s 128 --immediate-mode -Z root "udp port 9 or ($expression)" \
        >>"seen.$count" 2>"log.$count" &
    until grep -qs 'listening on' "log.$count"; do
        kill -0 $! || { cat "log.$count" >&2 && exit 1; }
        sleep 0.1
    done
done <expressions

./traffic
last='127.0.0.1.9 > 127.0.0.1.9:'
for capture in seen.*; do
    until grep -q "$last" "$capture"; do sleep 0.1; done
    sed "/$last/,\$d" "$capture" | tee selected
    [ "$(wc -l <selected)" -gt 1 ]
done
