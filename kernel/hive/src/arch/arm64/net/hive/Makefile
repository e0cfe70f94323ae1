# SPDX-License-Identifier: GPL-2.0-only

# Loading
obj-y += check.o code.o fields.o helpers.o infer.o infer_access.o liveness.o program.o route.o
obj-y += settings.o space.o stub.o tables.o target.o verdict.o
obj-y += compile.o compile_alu.o compile_atomic.o compile_call.o compile_callback.o compile_memory.o
# Running
obj-y += access.o evaluate.o fault.o gates.o handles.o input.o report.o run.o services.o tail.o
obj-y += helpers_map.o helpers_network.o helpers_tracing.o
# Maps
obj-y += hash.o iterate.o map.o pool.o trie.o

# A tracer's own program would come through here again.
CFLAGS_REMOVE_run.o = $(CC_FLAGS_FTRACE)

# It runs in a program's address space, so nothing may hook it but by an exception.
CFLAGS_REMOVE_services.o = $(CC_FLAGS_FTRACE)
KCOV_INSTRUMENT_services.o := n
KCSAN_SANITIZE_services.o := n
UBSAN_SANITIZE_services.o := n
CFLAGS_services.o = -ffixed-x23
