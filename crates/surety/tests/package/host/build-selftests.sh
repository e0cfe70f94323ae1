#!/bin/sh
# Builds some of Linux's selftests into ./selftests, from the tree $1, which is only read.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
make -s -C "$1" O="$work/objects" headers
mkdir "$work/linux"
ln -s "$1"/* "$work/linux"
rm "$work/linux/tools"
cp -rL "$1/tools" "$work/linux"
make -s -j "$(nproc)" -C "$work/linux/tools/testing/selftests" install FORCE_TARGETS=1 \
    TARGETS='mm x86 sigaltstack ptrace futex exec' INSTALL_PATH="$PWD/selftests" \
    KHDR_INCLUDES="-isystem $work/objects/usr/include"
