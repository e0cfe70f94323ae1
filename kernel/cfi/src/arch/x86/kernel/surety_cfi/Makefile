# SPDX-License-Identifier: GPL-2.0-only
obj-y += checks.o sites.o violation.o
obj-y += tables.o
