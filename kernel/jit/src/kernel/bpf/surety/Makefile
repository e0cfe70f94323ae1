# SPDX-License-Identifier: GPL-2.0-only

obj-y := check.o compile.o control.o helper.o image.o packet.o policy.o queue.o reply.o turns.o
obj-y += $(if $(CONFIG_SURETY_MONITOR),monitored.o,pack.o)
