# SPDX-License-Identifier: GPL-2.0-only
# The kernel's side of the monitor. None of it is trusted once booting ends.

obj-y += stubs.o events.o frames.o threads.o code.o reports.o losses.o boot.o
obj-y += iommu.o
obj-$(CONFIG_BPF) += bytecode.o
