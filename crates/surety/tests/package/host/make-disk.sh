#!/bin/sh
# Lays out in this folder, for the architecture $1, a disk with debootstrap's first stage and a disk of
# packages. It installs nothing: a guest does that, from `vmlinuz` and `initrd`.
arch=$1 here=$(dirname "$0")
shift
mirror=$(apt-get indextargets --format "\$(REPO_URI)" 'Origin: Debian' 'Codename: bookworm' | head -1)

mkdir -p apt/lists/partial apt/archives/partial
: >apt/status
apt() {
    apt-get -qq -oAPT::Architecture="$arch" -oAPT::Architectures="$arch" -oDebug::NoLocking=true \
        -oDir::State::Lists="$PWD/apt/lists" -oDir::State::status="$PWD/apt/status" \
        -oDir::State::extended_states="$PWD/apt/marks" -oDir::Cache="$PWD/apt" "$@"
}
apt update
# shellcheck disable=SC2046
apt install --download-only --no-install-recommends '?priority(required)' \
    $(sed "s/ARCH/$arch/g" "$here/../guest/packages") "$@"
(cd apt/archives && dpkg-scanpackages . >Packages 2>/dev/null)
mke2fs -q -t ext4 -L packages -d apt/archives packages.img 2G

# Debian's own kernel has its disks' drivers as modules.
dpkg-deb --extract apt/archives/linux-image-6.12.*.deb kernel
dpkg-deb --extract apt/archives/busybox-static_*.deb first
cp kernel/boot/vmlinuz-* vmlinuz
release=$(basename kernel/lib/modules/*)
depmod --basedir kernel "$release"
for module in virtio_pci virtio_blk crc32c_generic ext4 vfat nls_cp437 nls_ascii; do
    modprobe --dirname kernel --set-version "$release" --show-depends $module
done | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r file; do
    xz --decompress --stdout "$file" >"first/$(basename "$file" .xz)"
    basename "$file" .xz >>first/modules
done
install "$here/../guest/first-init.sh" first/init
(cd first && find . | cpio --quiet --create --format newc) >initrd

truncate --size 16G disk.img
printf 'label: gpt\nstart=1M, size=64M, type=uefi\nstart=65M, size=16000M\n' | sfdisk --quiet disk.img
mkfs.vfat -F 16 -s 4 -n ESP --offset 2048 disk.img 65536 >&2
ssh-keygen -q -t ed25519 -N '' -f key
fakeroot sh -ec "
    debootstrap --foreign --variant=minbase --arch=$arch bookworm root '$mirror' >debootstrap.log
    install '$here/../guest/install.sh' '$here/../guest/packages' key.pub root/root/
    mke2fs -q -t ext4 -L root -E offset=$((65 << 20)) -d root disk.img 16000M"
rm -rf apt first kernel root
