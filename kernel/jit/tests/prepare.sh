#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Has the Lean specification work out what random.c must see.

surety random-filters --seed "${SURETY_TEST_SEED:-1}" >random.cases
