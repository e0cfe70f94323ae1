#!/bin/busybox sh
# shellcheck shell=sh
# Mounts the disk that debootstrap has begun, and finishes it.
set -e
busybox mkdir /disk
busybox mount -t devtmpfs devtmpfs /dev
while read -r module; do busybox insmod "/$module"; done </modules
busybox mount -t ext4 /dev/vda2 /disk
busybox chroot /disk /bin/sh -e /root/install.sh
busybox sync
busybox mount -o remount,ro /dev/vda2 /disk
echo 'Debian is installed.'
busybox poweroff -f
