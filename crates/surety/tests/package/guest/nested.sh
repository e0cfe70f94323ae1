#!/bin/sh
# Boots Surety's kernel as a guest of KVM, which the emulated processor can run, and prints its console.
#
# QEMU 7.2 delivers an injected interrupt a second time, even into the monitor, if it is itself
# interrupted before the guest's next exit. So the guest gets a processor that has no tick, exits at
# the end of each interrupt, and has several tries. QEMU also fails to intercept its XSETBV.
apt-get install --no-install-recommends qemu-system-x86 >&2
modprobe kvm_amd
cd "$(mktemp -d)" || exit
cp /bin/busybox .
cat >init <<'END'
#!/busybox sh
/busybox mkdir /proc /sys
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sysfs /sys
for turn in 1 2 3 4 5 6 7 8; do /busybox sleep 0.1; done
/busybox dmesg | /busybox grep 'kvm\|x2apic\|BUG\|WARNING'
echo "clock: $(/busybox cat /sys/devices/system/clocksource/clocksource0/current_clocksource)"
echo "lock: $(/busybox cat /proc/sys/kernel/surety_cfi_lock)"
echo "taints: $(/busybox cat /proc/sys/kernel/tainted)"
/busybox reboot -f
END
chmod +x init
printf 'busybox\ninit\n' | cpio --quiet --create --format newc >initrd
for _ in $(seq 12); do
    timeout 900 taskset -c 1 qemu-system-x86_64 -nodefaults -display none -serial stdio -no-reboot \
        -accel kvm -machine q35 -cpu host,x2apic=on,la57=off,xsave=off,kvm-pv-eoi=off -m 512 \
        -kernel /boot/vmlinuz-*+surety-* -initrd initrd </dev/null >console \
        -append 'console=ttyS0 quiet panic=-1 no_timer_check clocksource=kvm-clock'
    grep -q 'double fault' console || break
    cat console >&2
done
cat console
