# SPDX-License-Identifier: GPL-2.0-only

obj-y += entry.o gates.o frames.o tables.o large.o threads.o processor.o code.o edges.o
obj-y += filters.o bytecode.o dma.o boot.o boot_iommu.o

# It runs on a stack of its own, stores unmasked, and has no place in the tables of targets.
OBJECT_FILES_NON_STANDARD_entry.o := y
OBJECT_FILES_NON_STANDARD_gates.o := y
SURETY_UNMASKED := y
KCOV_INSTRUMENT := n
KCSAN_SANITIZE := n
UBSAN_SANITIZE := n
GCOV_PROFILE := n
ccflags-remove-y := $(CC_FLAGS_CFI) -ftrivial-auto-var-init=%
ccflags-y := -fno-stack-protector -fno-builtin -Wframe-larger-than=128
# Only the gates call the operations.
ccflags-y += -Wno-missing-prototypes
