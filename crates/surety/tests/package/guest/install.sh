#!/bin/sh
# Turns debootstrap's first stage into a server that boots through UEFI, with a user who has sudo.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive

/debootstrap/debootstrap --second-stage
mount -t devtmpfs devtmpfs /dev
mountpoint -q /proc || mount -t proc proc /proc
mountpoint -q /sys || mount -t sysfs sysfs /sys
mkdir -p /boot/efi /srv/packages /etc/initramfs-tools/conf.d /etc/default/grub.d
cat >/etc/fstab <<END
LABEL=root / ext4 defaults 0 0
LABEL=ESP /boot/efi vfat umask=0077 0 0
LABEL=packages /srv/packages ext4 ro 0 0
END
mount /dev/vda1 /boot/efi
mount -o ro /dev/vdb /srv/packages

echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list
echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/assume-yes
echo MODULES=dep >/etc/initramfs-tools/conf.d/modules
arch=$(dpkg --print-architecture)
case $arch in
amd64) console='console=ttyS0 no_timer_check' target=x86_64-efi ;;
arm64) console=console=ttyAMA0 target=arm64-efi ;;
esac
cat >/etc/default/grub.d/serial.cfg <<END
GRUB_TIMEOUT=0
GRUB_TERMINAL=console
GRUB_CMDLINE_LINUX_DEFAULT='$console panic=-1'
END
apt-get update
# shellcheck disable=SC2046
apt-get install --no-install-recommends $(sed "s/ARCH/$arch/g" /root/packages)
grub-install --target="$target" --removable --no-nvram --uefi-secure-boot
update-grub

echo debian >/etc/hostname
echo '127.0.0.1 localhost debian' >/etc/hosts
printf '[Match]\nName=en*\n[Network]\nAddress=10.0.2.15/24\n' >/etc/systemd/network/wired.network
systemctl enable systemd-networkd
# Emulation is slow.
printf 'DefaultTimeoutStartSec=15min\nDefaultDeviceTimeoutSec=15min\n' >>/etc/systemd/system.conf
useradd --create-home --shell /bin/bash user
install -D -m 600 -o user /root/key.pub /home/user/.ssh/authorized_keys
echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
umount /boot/efi
