#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Has the Lean specification work out what random.c must see. The generator is
# in tools/, and is not installed with Surety.

if command -v surety-random-filters; then
	surety-random-filters "${SURETY_TEST_SEED:-1}" "$ARCH" >random.vectors
fi
