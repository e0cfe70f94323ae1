/* SPDX-License-Identifier: GPL-2.0-only */
/* What modern.c's programs see. It is all of the object's .data, and must not depend on the mode. */

#include <linux/types.h>

#define PORT 9
#define FRAMES 8

struct observed {
	/* Typed pointers */
	__s64 pid, parent_pid, pid_in_function, pid_in_callback, through_null, missing_field;
	__s64 fentry_argument, fexit_result, argument_count, under_cgroup;
	__u64 frames[FRAMES];
	/* Other tracing */
	__s64 uprobe_argument, uretprobe_result, sample_period, sampled_address;
	/* Callbacks and tail calls */
	__s64 loop_rounds, loop_sum, elements, key_sum, left_in_hash, tail_calls, nested_result;
	/* Networking */
	__s64 mark, socket_protocol, window, listener_port, queue, device, last_byte, flow_protocol;
};
