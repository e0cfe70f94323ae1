# SPDX-License-Identifier: GPL-2.0-only

obj-y := built_in.o check.o compile.o control.o helper.o image.o packet.o policy.o program.o
obj-y += queue.o reply.o turns.o
obj-y += $(if $(CONFIG_SURETY_MONITOR),monitored.o,pack.o)

# Surety puts it there as it patches the tree.
helper-program := $(wildcard $(src)/helper-$(UTS_MACHINE))
# ccache can miss what .incbin reads, so the command names its content.
helper-sum = $(firstword $(shell sha1sum $(helper-program)))
AFLAGS_program.o := $(if $(helper-program),-DPROGRAM='"$(helper-program)"' -DSUM=$(helper-sum))
$(obj)/program.o: $(helper-program)
