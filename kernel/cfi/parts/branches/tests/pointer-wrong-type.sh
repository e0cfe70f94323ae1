#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# The kernel reports: target: wrong_type+0x0
insmod hijack.ko branch=pointer to=wrong-type
