#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Runs on the host, at the other end of the relay's port.

exec surety helper --stdio
