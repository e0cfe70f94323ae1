// SPDX-License-Identifier: GPL-2.0-only
/*
 * Faulty programs, for the properties that the verifier enforces and for the kinds of bug that it
 * has had. Each must be stopped where its label says, every time, with the guards intact.
 */

#include "lib/harness.h"

#include <arpa/inet.h>
#include <linux/pkt_cls.h>

#define KEY(number) "stw [r10-4], " #number "; mov r2, r10; add r2, -4;"
#define RESERVE "lddw r1, map:ring; mov r2, 2048; mov r3, 0; call ringbuf_reserve; jeq r0, 0, exit;"
#define LOCK "lddw r1, value:locked; call spin_lock;"
/* The sockets on port 9. */
#define FIND(helper)                                                                     \
	"stdw [r10-16], 0; stw [r10-8], 0x09000000; mov r2, r10; add r2, -16; mov r3, 12;" \
	"mov r4, -1; mov r5, 0; call " helper "; jeq r0, 0, exit;"
#define FIND_SOCKET FIND("sk_lookup_udp")
#define FIND_LISTENER FIND("skc_lookup_tcp")
#define LOOK_UP(map, number) "lddw r1, map:" map ";" KEY(number) "call map_lookup_elem;"
/* The prefix of no bits, which matches every key. */
#define ADD_PREFIX "stdw [r10-8], 0; lddw r1, map:trie; mov r2, r10; add r2, -8; mov r3, r2; mov r4, 0;"
#define CALLBACK "lddw r2, function:back; mov r3, 0; mov r4, 0;"
#define OWN_SOCKET "ldxdw r1, [r1+168]; jeq r1, 0, exit;"
/* The key and the value of an iterator's element. */
#define ELEMENT "ldxdw r6, [r1+16]; ldxdw r7, [r1+24]; jeq r6, 0, exit;"
#define READ_FOUR_BYTES "mov r2, 0; mov r4, 4; fault: call skb_load_bytes; exit"

static const struct fault {
	const char *name, *reason;
	enum bpf_prog_type type;
	const char *text;
} faults[] = {
	{ "BPF object OOB I: past a value", "outside", XDP,
	  "lddw r1, value:memory; fault: stdw [r1+4096], 1; exit" },
	{ "BPF object OOB I: before a value", "outside", XDP,
	  "lddw r1, value:memory; fault: ldxb r0, [r1-1]; exit" },
	{ "BPF object OOB I: above the stack", "outside", XDP, "fault: stdw [r10+0], 1; exit" },
	{ "BPF object OOB I: past the packet", "outside", XDP,
	  "ldxw r2, [r1+4]; ldxb r0, [r2-1]; fault: ldxb r0, [r2+0]; exit" },
	{ "BPF object OOB I: the kernel", "outside", XDP,
	  "lddw r1, kernel_guard; fault: stdw [r1+0], 1; exit" },
	{ "BPF object OOB I: the kernel, atomically", "outside", XDP,
	  "lddw r1, kernel_guard; fault: lock xchg [r1+0], r2; exit" },
	{ "BPF object OOB I: user space", "outside", XDP,
	  "lddw r1, user_guard; fault: stdw [r1+0], 1; exit" },
	{ "BPF object OOB I: another program", "outside", XDP,
	  "lddw r1, other_guard; fault: stdw [r1+0], 1; exit" },
	{ "BPF object OOB I: below the window", "outside", XDP, "mov r1, 0; fault: stb [r1-32768], 1; exit" },
	{ "BPF object OOB I: above the window", "outside", XDP, "mov r1, -1; fault: stb [r1+32767], 1; exit" },
	{ "BPF object OOB II: a helper's buffer runs over", "buffer", SOCKET_FILTER,
	  "lddw r3, value:memory; add r3, 4093;" READ_FOUR_BYTES },
	{ "BPF object OOB II: a helper's buffer is the kernel's", "buffer", SOCKET_FILTER,
	  "lddw r3, kernel_guard;" READ_FOUR_BYTES },
	{ "BPF object OOB II: a helper's buffer is user space's", "buffer", SOCKET_FILTER,
	  "lddw r3, user_guard;" READ_FOUR_BYTES },
	{ "BPF object OOB II: a helper's length is negative", "buffer", RAW_TRACEPOINT,
	  "mov r1, r10; add r1, -8; mov r2, -1; fault: call get_current_comm; exit" },
	{ "BPF object OOB II: a key is the kernel's", "buffer", XDP,
	  "lddw r1, map:hash; lddw r2, kernel_guard; fault: call map_lookup_elem; exit" },

	{ "kernel object OOB I: past the context", "field", XDP, "fault: ldxw r0, [r1+512]; exit" },
	{ "kernel object OOB I: before the context", "field", SOCKET_FILTER, "fault: ldxw r0, [r1-8]; exit" },
	{ "kernel object OOB I: another type's field", "field", SOCKET_FILTER,
	  "fault: ldxw r0, [r1+76]; exit" },
	{ "kernel object OOB I: a map's metadata", "field", XDP,
	  "lddw r1, map:hash; fault: ldxdw r0, [r1+0]; exit" },
	{ "kernel object OOB I: past a socket", "field", XDP, FIND_SOCKET "fault: ldxw r0, [r0+512]; exit" },
	{ "kernel object OOB II: a moved pointer", "forged", XDP, "add r1, 4; fault: ldxw r0, [r1+0]; exit" },
	{ "kernel object OOB II: a changed serial number", "forged", XDP,
	  "lddw r2, 0x100000000; xor r1, r2; fault: ldxw r0, [r1+0]; exit" },
	{ "kernel object OOB II: a changed serial number, at a tied site", "forged", XDP,
	  "lddw r2, 0x100000000; fault: ldxw r0, [r1+0]; xor r1, r2; ja fault" },
	{ "kernel object OOB II: a changed serial number, for a helper", "forged", XDP,
	  "lddw r1, map:hash; lddw r3, 0x100000000; xor r1, r3;" KEY(0) "fault: call map_lookup_elem; exit" },
	{ "kernel object OOB II: a released socket", "forged", XDP,
	  FIND_SOCKET "mov r6, r0; mov r1, r0; call sk_release; fault: ldxw r0, [r6+4]; exit" },
	{ "kernel object OOB II: a socket released twice", "forged", XDP,
	  FIND_SOCKET "mov r6, r0; mov r1, r0; call sk_release; mov r1, r6; fault: call sk_release; exit" },

	{ "permission violation I: constants", "read-only", XDP,
	  "lddw r1, value:constants; fault: stb [r1+0], 1; exit" },
	{ "permission violation I: constants, atomically", "read-only", XDP,
	  "lddw r1, value:constants; mov r2, 1; fault: lock add [r1+0], r2; exit" },
	{ "permission violation I: constants, as a helper's buffer", "buffer", SOCKET_FILTER,
	  "lddw r3, value:constants;" READ_FOUR_BYTES },
	{ "permission violation I: constants, by an update", "read-only", XDP,
	  "lddw r1, map:constants;" KEY(0) "lddw r3, value:memory; mov r4, 0; fault: call map_update_elem; exit" },
	{ "permission violation II: the context's field", "read-only-field", SOCKET_FILTER,
	  "fault: stw [r1+0], 1; exit" },
	{ "permission violation II: the context, atomically", "read-only-field", SOCKET_FILTER,
	  "fault: lock add32 [r1+0], r2; exit" },
	{ "permission violation II: a socket's field", "read-only-field", XDP,
	  FIND_SOCKET "fault: stw [r0+4], 1; exit" },

	{ "type mismatch: a map as the context", "substituted", SOCKET_FILTER,
	  "lddw r1, map:hash; mov r3, r10; add r3, -4;" READ_FOUR_BYTES },
	{ "type mismatch: the context as a map", "substituted", XDP, KEY(0) "fault: call map_lookup_elem; exit" },
	{ "type mismatch: the stack as a map", "substituted", XDP,
	  KEY(0) "mov r1, r2; fault: call map_lookup_elem; exit" },
	{ "type mismatch: a number as a map", "forged", XDP,
	  KEY(0) "lddw r1, kernel_guard; fault: call map_lookup_elem; exit" },
	{ "type mismatch: a socket where the context was", "substituted", XDP,
	  "mov r6, r1;" FIND_SOCKET "fault: ldxw r2, [r6+4]; mov r6, r0; ja fault; exit" },
	{ "type mismatch: a record that is none", "not-held", XDP,
	  "lddw r1, value:memory; mov r2, 0; fault: call ringbuf_submit; exit" },

	{ "time out: a loop", "timeout", XDP, "fault: ja fault" },
	{ "time out: a loop of helpers", "timeout", XDP,
	  "fault: call get_smp_processor_id; ja fault" },
	{ "time out: with a record", "timeout", XDP, RESERVE "fault: ja fault; exit" },
	{ "deadlock: a lock taken twice", "locked", XDP,
	  LOCK "lddw r1, value:locked; fault: call spin_lock; exit" },
	{ "deadlock: a lock kept", "still-held", XDP, LOCK "fault: exit" },
	{ "deadlock: a loop under a lock", "timeout", XDP, LOCK "fault: ja fault" },
	{ "deadlock: a fault under a lock", "outside", XDP, LOCK "fault: stb [r10+0], 1; exit" },
	{ "deadlock: a lock that is not held", "not-held", XDP,
	  "lddw r1, value:locked; fault: call spin_unlock; exit" },
	{ "deadlock: a record kept", "still-held", XDP, RESERVE "fault: exit" },
	{ "deadlock: a socket kept", "still-held", XDP, FIND_SOCKET "fault: exit" },
	{ "kernel stack crash I: recursion", "stack-overflow", XDP,
	  "call local again; exit; again:; fault: call local again; exit" },
	{ "kernel stack crash II: filling the stack", "stack-overflow", XDP,
	  "mov r1, r10; again: sub r1, 8; fault: stdw [r1+0], -1; ja again" },
	{ "a misaligned atomic", "misaligned", XDP, "fault: lock add [r10-20], r2; exit" },

	{ "a typed pointer: rebuilt from a number", "untyped", ON_RENAME,
	  "ldxdw r1, [r1+0]; xor r1, 8; fault: ldxw r0, [r1+0]; exit" },
	{ "a typed pointer: made up, and written through", "untyped", ON_RENAME,
	  "lddw r1, kernel_guard; fault: stdw [r1+0], 1; exit" },
	{ "a typed pointer: as a helper's buffer", "buffer", ON_RENAME,
	  "call get_current_task_btf; mov r1, r0; mov r2, 16; fault: call get_current_comm; exit" },
	{ "a typed pointer: of another type, for a helper", "forged", ON_RENAME,
	  "ldxdw r1, [r1+0]; lddw r2, map:events; mov r4, r10; add r4, -8; mov r5, 8; fault: call skb_output; exit" },
	{ "a typed pointer: moved, for a helper", "forged", ON_SEND,
	  "ldxdw r1, [r1+0]; add r1, 8; lddw r2, map:events; mov r4, r10; add r4, -8; fault: call skb_output; exit" },
	{ "typed arguments: past the last", "outside", ON_RENAME, "fault: ldxdw r0, [r1+16]; exit" },
	{ "typed arguments: written", "read-only", ON_RENAME, "fault: stdw [r1+0], 0; exit" },

	{ "a function pointer: a number", "forged", XDP,
	  "mov r1, 1; lddw r2, kernel_guard; fault: call loop; exit" },
	{ "a function pointer: a map", "substituted", XDP, "mov r1, 1; lddw r2, map:hash; fault: call loop; exit" },
	{ "a function pointer: moved", "forged", XDP,
	  "mov r1, 1;" CALLBACK "add r2, 4; fault: call loop; exit; back:; exit" },
	{ "a function pointer: to no function", "forged", XDP,
	  "mov r1, 1;" CALLBACK "mov32 r2, r2; call loop; exit; back:; fault: exit" },
	{ "a function pointer: read through", "field", XDP, CALLBACK "fault: ldxw r0, [r2+0]; exit; back:; exit" },
	{ "a function pointer: as a map", "substituted", XDP,
	  CALLBACK "mov r1, r2;" KEY(0) "fault: call map_lookup_elem; exit; back:; exit" },
	{ "a callback: calls itself back", "stack-overflow", XDP,
	  "call local back; exit; back:; mov r1, 1;" CALLBACK "fault: call loop; exit" },
	{ "a callback: loops under a lock", "timeout", XDP,
	  LOCK "mov r1, 1;" CALLBACK "call loop; exit; back:; fault: ja fault" },
	{ "a callback: over a ring buffer", "wrong-map", XDP,
	  "lddw r1, map:ring;" CALLBACK "fault: call for_each_map_elem; exit; back:; exit" },
	{ "a callback: past its value", "outside", XDP,
	  "lddw r1, map:memory;" CALLBACK "call for_each_map_elem; exit; back:; fault: stb [r3+4096], 1; exit" },
	{ "a callback: far from its key", "outside", XDP,
	  "lddw r1, map:memory;" CALLBACK "call for_each_map_elem; exit; back:; fault: stb [r2+4096], 1; exit" },
	{ "a callback: writes a constant", "read-only", XDP,
	  "lddw r1, map:constants;" CALLBACK "call for_each_map_elem; exit; back:; fault: stb [r3+0], 1; exit" },

	{ "a tail call: through a hash", "wrong-map", XDP, "lddw r2, map:hash; fault: call tail_call; exit" },
	{ "a tail call: with no context", "forged", XDP,
	  "mov r1, 0; lddw r2, map:programs; fault: call tail_call; exit" },
	{ "a tail call: with a record", "still-held", XDP,
	  "mov r6, r1;" RESERVE "mov r1, r6; lddw r2, map:programs; mov r3, 0; fault: call tail_call; exit" },
	{ "a tail call: under a lock", "locked", XDP,
	  "mov r6, r1;" LOCK "mov r1, r6; lddw r2, map:programs; fault: call tail_call; exit" },
	{ "a program array: looked into", "wrong-map", XDP,
	  "lddw r1, map:programs;" KEY(0) "fault: call map_lookup_elem; exit" },
	{ "a cgroup array: looked into", "wrong-map", XDP,
	  "lddw r1, map:cgroups;" KEY(0) "fault: call map_lookup_elem; exit" },
	{ "a cgroup array: an array of events in its place", "wrong-map", RAW_TRACEPOINT,
	  "lddw r1, map:events; fault: call current_task_under_cgroup; exit" },
	{ "an LRU hash: its value is the kernel's", "buffer", XDP,
	  "lddw r1, map:lru;" KEY(0) "lddw r3, kernel_guard; fault: call map_update_elem; exit" },
	{ "a trie: its key runs over", "buffer", XDP, "lddw r1, map:trie;" KEY(0) "fault: call map_lookup_elem; exit" },
	{ "a trie: past a value", "outside", XDP,
	  ADD_PREFIX "call map_update_elem;" ADD_PREFIX "call map_lookup_elem; fault: stb [r0+4096], 1; exit" },
	{ "a device's entry: written", "read-only", XDP, LOOK_UP("devices", 0) "fault: stw [r0+0], 2; exit" },
	{ "a device's entry: updated", "read-only", XDP,
	  "lddw r1, map:devices;" KEY(0) "mov r3, r2; fault: call map_update_elem; exit" },

	{ "an AF_XDP socket: past its field", "field", XDP, LOOK_UP("sockets", 0) "fault: ldxw r0, [r0+4]; exit" },
	{ "an AF_XDP socket: written", "read-only-field", XDP, LOOK_UP("sockets", 0) "fault: stw [r0+0], 1; exit" },
	{ "an AF_XDP socket: released", "substituted", XDP,
	  LOOK_UP("sockets", 0) "mov r1, r0; fault: call sk_release; exit" },
	{ "a common socket: a full one's field", "field", CLASSIFIER, OWN_SOCKET "fault: ldxw r0, [r1+16]; exit" },
	{ "a common socket: passed off as a full one", "forged", CLASSIFIER,
	  OWN_SOCKET "add r1, 0x100; fault: ldxw r0, [r1+16]; exit" },
	{ "a common socket: released, though only borrowed", "not-held", CLASSIFIER,
	  OWN_SOCKET "fault: call sk_release; exit" },
	{ "a full socket: passed off as TCP's", "forged", CLASSIFIER,
	  FIND_SOCKET "add r0, 0x100; fault: ldxw r0, [r0+0]; exit" },
	{ "a full socket: used after its source is released", "forged", CLASSIFIER,
	  FIND_SOCKET "mov r6, r0; mov r1, r0; call sk_fullsock; mov r7, r0; mov r1, r6; call sk_release;"
		      "fault: ldxw r0, [r7+4]; exit" },
	{ "a TCP socket: written", "read-only-field", CLASSIFIER,
	  FIND_LISTENER "mov r1, r0; call tcp_sock; fault: stw [r0+0], 1; exit" },
	{ "a TCP socket: past its fields", "field", CLASSIFIER,
	  FIND_LISTENER "mov r1, r0; call tcp_sock; fault: ldxw r0, [r0+512]; exit" },
	{ "a TCP socket: made from the context", "substituted", CLASSIFIER, "fault: call tcp_sock; exit" },

	{ "tc: past the packet", "outside", CLASSIFIER, "ldxw r2, [r1+80]; fault: stb [r2+0], 1; exit" },
	{ "tc: a field that is not its own to write", "read-only-field", CLASSIFIER, "fault: stw [r1+0], 1; exit" },
	{ "tc: a buffer that runs off the packet", "buffer", CLASSIFIER,
	  "ldxw r3, [r1+80]; add r3, -3;" READ_FOUR_BYTES },
	{ "a flow's keys: past their end", "outside", DISSECTOR, "ldxdw r1, [r1+144]; fault: stb [r1+56], 1; exit" },
	{ "a flow's packet: written", "read-only", DISSECTOR, "ldxw r1, [r1+76]; fault: stb [r1+0], 1; exit" },
	{ "an iterator's buffer: past the value", "outside", ITERATOR, ELEMENT "fault: stb [r7+8], 1; exit" },
	{ "an iterator's output: made up", "forged", ITERATOR,
	  ELEMENT "lddw r1, kernel_guard; mov r2, r6; mov r3, 4; fault: call seq_write; exit" },
	{ "a sample: past its fields", "field", PERF_EVENT, "fault: ldxdw r0, [r1+512]; exit" },
	{ "a sample: a register written", "read-only-field", PERF_EVENT, "fault: stdw [r1+0], 0; exit" },

	/* In each of these the verifier once believed that a value was harmless. */
	{ "CVE-2020-27194: a loop's bound, from an OR", "timeout", XDP,
	  "lddw r1, value:constants; ldxdw r2, [r1+0]; or r2, 1; again: sub r2, 2; fault: jne r2, 0, again; exit" },
	{ "CVE-2021-3490: an index, from 32-bit logic", "outside", XDP,
	  "lddw r1, value:constants; ldxdw r2, [r1+0]; and32 r2, 0x40000000; lddw r1, value:memory;"
	  "add r1, r2; fault: stdw [r1+0], 1; exit" },
	{ "CVE-2021-31440: an index, from a narrowed bound", "outside", XDP,
	  "lddw r2, 0x140000000; mov32 r2, r2; lddw r1, value:memory; sub r1, r2; fault: ldxdw r0, [r1+0]; exit" },
	{ "CVE-2022-23222: arithmetic on a null result", "outside", XDP,
	  "lddw r1, map:hash;" KEY(7) "call map_lookup_elem; lddw r1, kernel_guard; add r0, r1;"
	  "fault: stdw [r0+0], 1; exit" },
	{ "CVE-2020-8835: an offset into the stack", "outside", XDP,
	  "lddw r1, value:constants; ldxb r2, [r1+0]; mov r1, r10; add r1, r2; fault: stdw [r1-8], -1; exit" },
	{ "CVE-2021-4204: a record submitted at an offset", "not-held", XDP,
	  RESERVE "mov r1, r0; add r1, 16; mov r2, 0; fault: call ringbuf_submit; exit" },
	{ "CVE-2023-2163: a number where one path has the context", "outside", XDP,
	  "mov r6, r1; lddw r2, value:constants; ldxb r2, [r2+0]; jeq r2, 0, fault; lddw r6, kernel_guard;"
	  "fault: stw [r6+0], 1; exit" },
	{ "CVE-2021-34866: an array as a ring buffer", "wrong-map", XDP,
	  "lddw r1, map:constants; mov r2, 8; mov r3, 0; fault: call ringbuf_reserve; exit" },
	{ "CVE-2021-33624: the mispredicted path, really taken", "outside", XDP,
	  "lddw r6, kernel_guard; mov r0, 0; jeq r0, 0, fault; mov r6, r10; fault: ldxb r0, [r6-1]; exit" },
};

/* It would wait for ever, or find no room, if something were still held. */
static void check_that_all_is_released(void)
{
	struct ring_buffer *ring = ring_buffer__new(maps[RING], ignore_record, NULL, NULL);

	CHECK_EQ(ring_buffer__consume(ring), 0);
	CHECK_EQ(run(load(XDP, LOCK "lddw r1, value:locked; call spin_unlock;" RESERVE
			       "mov r1, r0; mov r2, 0; call ringbuf_discard; mov r0, 2; exit")), XDP_PASS);
	CHECK_EQ(ring_buffer__consume(ring), 0);
}

static void prepare_for(const struct fault *fault)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(9) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), callee;

	CHECK(!bind(socket(AF_INET, SOCK_DGRAM, 0), (struct sockaddr *)&address, sizeof(address)));
	CHECK(!bind(listener, (struct sockaddr *)&address, sizeof(address)) && !listen(listener, 1));
	if (strstr(fault->text, "map:sockets"))
		add_xdp_socket();
	if (!strstr(fault->text, "call tail_call"))
		return;
	callee = load(XDP, "mov r0, 2; exit");
	CHECK(!bpf_map_update_elem(maps[PROGRAMS], &(int){ 0 }, &callee, 0));
}

static void provoke(const void *argument)
{
	const struct fault *fault = argument;
	/* Both drop the packet. */
	__u32 result = fault->type == CLASSIFIER ? TC_ACT_SHOT : fault->type == DISSECTOR ? BPF_DROP : 0;
	int program = load(fault->type, fault->text), marked = assemble(fault->text)->fault_at;

	prepare_for(fault);
	for (int count = 1; count <= 2; count++) {
		CHECK_EQ(run(program), result);
		expect_fault(program, fault->reason, marked);
		/* Other page faults can come before the one that is meant. */
		CHECK(count_faults(program) == count ||
		      (fault->type == PERF_EVENT && count_faults(program) > count));
		check_that_all_is_released();
	}
}

static void each_fault_again(void)
{
	for (size_t i = 0; i < COUNT(faults); i++) {
		pid_t child = start_child();

		snprintf(doing, sizeof(doing), "%s", faults[i].name);
		if (!child) {
			provoke(&faults[i]);
			_exit(0);
		}
		CHECK_EQ(finish_child(child), 0);
	}
}

static void a_stopped_program_changes_no_packet(void)
{
	unsigned char packet[PAGE] = {};
	size_t size = 64;

	run_on(load(XDP, "ldxw r2, [r1+0]; stb [r2+20], 1; ldxb r0, [r10+0]; exit"), packet, &size);
	CHECK_EQ(packet[20], 0);
}

static void a_stopped_program_changes_no_tail_of_a_packet(void)
{
	unsigned char packet[PAGE] = {};
	size_t size = 1500;

	run_on(load(XDP, "ldxw r2, [r1+0]; stb [r2+1499], 1; ldxb r0, [r10+0]; exit"), packet, &size);
	CHECK_EQ(packet[1499], 0);
}

/* Each tail call from a function waits on the kernel's stack. */
static void tail_calls_nest_only_so_deep(void)
{
	int program = load(XDP, "call local inner; exit;"
				"inner: lddw r2, map:programs; mov r3, 0; fault: call tail_call; exit");

	CHECK(!bpf_map_update_elem(maps[PROGRAMS], &(int){ 0 }, &program, 0));
	CHECK_EQ(run(program), 0);
	expect_marked_fault(program, "stack-overflow");
}

/* Each function calls the next twice, with no loop. */
static void a_tree_of_calls_times_out(void)
{
	char text[2048] = "", *end = text;
	int program;

	for (int i = 0; i < 31; i++)
		end += sprintf(end, "f%d: call local f%d; call local f%d; exit;", i, i + 1, i + 1);
	strcpy(end, "f31: exit");
	program = load(XDP, text);
	run(program);
	CHECK(!strcmp(fdinfo(program, "hive_fault"), "timeout"));
}

int main(void)
{
	static const struct test tests[] = {
		TEST(a_stopped_program_changes_no_packet),
		TEST(a_stopped_program_changes_no_tail_of_a_packet),
		TEST(tail_calls_nest_only_so_deep),
		TEST(a_tree_of_calls_times_out),
	};

	for (size_t i = 0; i < COUNT(faults); i++)
		run_case(faults[i].name, provoke, &faults[i]);
	run_tests(tests, COUNT(tests));
	run_tests_with("kernel/hive_own_asid", 0, &(struct test)TEST(each_fault_again), 1);
	skip_case("Spectre V1 filter, V1 masking and V4 barrier", "an emulator does not speculate");
	return finish_cases();
}
