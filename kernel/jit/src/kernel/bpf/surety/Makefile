# SPDX-License-Identifier: GPL-2.0-only

obj-y := built_in.o check.o compile.o control.o helper.o image.o packet.o policy.o program.o
obj-y += queue.o reply.o turns.o
obj-y += $(if $(CONFIG_SURETY_MONITOR),monitored.o,pack.o)

# Surety puts it there as it patches the tree.
helper-program := $(wildcard $(src)/helper-$(UTS_MACHINE))
AFLAGS_program.o := $(if $(helper-program),-DPROGRAM='"$(helper-program)"')
$(obj)/program.o: $(helper-program)
