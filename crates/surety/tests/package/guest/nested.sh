#!/bin/sh
# Boots Surety's kernel as a guest of KVM, which the emulated processor can run, and prints its console.
apt-get install --no-install-recommends qemu-system-x86 >&2
modprobe kvm_amd
cd "$(mktemp -d)" || exit
cp /bin/busybox .
cat >init <<'END'
#!/busybox sh
/busybox mkdir /proc /sys
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sysfs /sys
for cpu in 0 1; do
    /busybox taskset -c $cpu /busybox sh -c 'for turn in 1 2 3 4 5 6 7 8; do /busybox sleep 0.1; done' &
done
wait
echo "clock: $(/busybox cat /sys/devices/system/clocksource/clocksource0/current_clocksource)"
echo "lock: $(/busybox cat /proc/sys/kernel/surety_cfi_lock)"
echo "taints: $(/busybox cat /proc/sys/kernel/tainted)"
/busybox reboot -f
END
chmod +x init
printf 'busybox\ninit\n' | cpio --quiet --create --format newc >initrd
timeout 900 qemu-system-x86_64 -nodefaults -display none -serial stdio -no-reboot -accel kvm -machine q35 \
    -cpu host,x2apic=on,la57=off -smp 2 -m 512 -kernel /boot/vmlinuz-*+surety-* -initrd initrd \
    -append 'console=ttyS0 panic=-1 no_timer_check clocksource=kvm-clock' </dev/null
