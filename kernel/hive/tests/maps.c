// SPDX-License-Identifier: GPL-2.0-only
/* Isolated maps behave as Linux's do, to bpf(2) and to programs. */

#include "lib/harness.h"

#define ENTRIES 8
#define OPERATIONS 1500
/* Room for a value from each processor. */
#define VALUE_ROOM 128

struct shape {
	const char *name;
	enum bpf_map_type type;
	int key_size, value_size;
};

static const struct shape shapes[] = {
	{ "an array", BPF_MAP_TYPE_ARRAY, 4, 12 },
	{ "a per-CPU array", BPF_MAP_TYPE_PERCPU_ARRAY, 4, 8 },
	{ "a hash with short keys", BPF_MAP_TYPE_HASH, 3, 12 },
	{ "a hash with words as keys", BPF_MAP_TYPE_HASH, 8, 8 },
	{ "a hash with keys of two words", BPF_MAP_TYPE_HASH, 16, 8 },
	{ "a hash with long keys", BPF_MAP_TYPE_HASH, 21, 8 },
	{ "a per-CPU hash", BPF_MAP_TYPE_PERCPU_HASH, 4, 8 },
	{ "a trie", BPF_MAP_TYPE_LPM_TRIE, 6, 8 },
};

/* A map, and programs that take their key and value from the packet. */
struct side {
	int map, update, delete, lookup;
};

struct request {
	unsigned char header[16], key[24], value[VALUE_ROOM];
	__u64 flags;
};

#define ON_PACKET                                                                        \
	"mov r0, 0; ldxw r6, [r1+0]; ldxw r2, [r1+4]; mov r3, r6; add r3, 176; jgt r3, r2, exit;" \
	"lddw r1, map:spare; mov r2, r6; add r2, 16;"

static int load_with(int flags, const char *text)
{
	struct assembly *assembly = assemble(text);
	int program = load_code(XDP, assembly->code, assembly->length, flags);

	CHECK(program >= 0);
	return program;
}

static struct side make_side(const struct shape *shape, int map_flags, int flags)
{
	if (shape->type == BPF_MAP_TYPE_LPM_TRIE)
		map_flags |= BPF_F_NO_PREALLOC;
	maps[SPARE] = make_map(shape->type, shape->key_size, shape->value_size, ENTRIES, map_flags);
	return (struct side){
		maps[SPARE],
		load_with(flags, ON_PACKET "mov r3, r6; add r3, 40; ldxdw r4, [r6+168]; call map_update_elem; exit"),
		load_with(flags, ON_PACKET "call map_delete_elem; exit"),
		load_with(flags, ON_PACKET "call map_lookup_elem; jeq r0, 0, exit; ldxw r1, [r0+4]; add r1, 1;"
					   "stxw [r0+4], r1; mov r0, r1; exit"),
	};
}

/* The order of a hash's keys is its own, so these two sum over the map. */
static long sum_by_keys(int map)
{
	unsigned char key[24] = {}, *last = NULL;
	long sum = 0;

	for (; !bpf_map_get_next_key(map, last, key); last = key)
		sum += 1000 + *key;
	return sum;
}

static long sum_by_batch(int map, bool deletes)
{
	unsigned char keys[ENTRIES * 24] = {}, values[ENTRIES * VALUE_ROOM] = {};
	__u32 count = ENTRIES, next[8];
	long sum = (deletes ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(map, NULL, next, keys,
										      values, &count, NULL);

	/* Whether a full batch also sees the end depends on the order. */
	sum = count == ENTRIES && sum == -ENOENT ? 0 : sum;
	for (size_t i = 0; i < sizeof(values); i++)
		sum += values[i] + (i < sizeof(keys) ? keys[i] : 0);
	return sum;
}

static long perform(const struct side *side, int operation, struct request *request)
{
	size_t size = sizeof(*request);

	switch (operation) {
	case 0 ... 9: return bpf_map_update_elem(side->map, request->key, request->value, request->flags);
	case 10 ... 19: return (int)run_on(side->update, request, &size);
	case 20 ... 22: return bpf_map_delete_elem(side->map, request->key);
	case 23 ... 25: return (int)run_on(side->delete, request, &size);
	case 26 ... 35: return bpf_map_lookup_elem(side->map, request->key, request->value);
	case 36 ... 42: return run_on(side->lookup, request, &size);
	case 43 ... 44: return bpf_map_lookup_and_delete_elem(side->map, request->key, request->value);
	case 45 ... 46: return sum_by_keys(side->map);
	default: return sum_by_batch(side->map, operation == 49);
	}
}

static void compare(const struct shape *shape, int program_flags)
{
	struct side isolated = make_side(shape, BPF_F_ISOLATED, program_flags), verified = make_side(shape, 0, 0);

	for (int i = 0; i < OPERATIONS; i++) {
		struct request request = { .key = { random() % (ENTRIES + 4) }, .flags = random() % 4 }, copy;
		int operation = random() % 50;

		/* A trie's key is a length, and then the bits. */
		if (shape->type == BPF_MAP_TYPE_LPM_TRIE) {
			request.key[0] = random() % 4 ? random() % 4 : 16 + random() % 2;
			request.key[4] = random() % 4 << 6;
		}
		if (i % 100 == 0)
			stay_on(i / 100 % 2);
		for (int at = 0; at < VALUE_ROOM; at++)
			request.value[at] = random();
		copy = request;
		snprintf(doing, sizeof(doing), "step %d, operation %d", i, operation);
		CHECK_EQ(perform(&isolated, operation, &request), perform(&verified, operation, &copy));
		CHECK(!memcmp(&request, &copy, sizeof(copy)));
	}
}

static void compare_with_linux(const void *shape)
{
	compare(shape, BPF_F_ISOLATED);
	/* A program that falls back to the verifier finds its maps made already. */
	compare(shape, 0);
}

/* A program keeps using two keys while a hundred times the capacity of others come and go. */
static void an_lru_hash_keeps_what_is_used(const void *argument)
{
	const struct shape *shape = argument;
	struct side side = make_side(shape, BPF_F_ISOLATED, BPF_F_ISOLATED);
	size_t size = sizeof(struct request);
	int kept = 0, next;

	stay_on(0);
	for (int key = 0; key < 100 * ENTRIES; key++) {
		struct request request = {};

		memcpy(request.key, &key, sizeof(key));
		CHECK_EQ(perform(&side, key % 2 ? 0 : 10, &request), 0);
		CHECK_EQ(bpf_map_lookup_elem(side.map, request.key, request.value), 0);
		for (int used = 0; used < 2 && used <= key; used++)
			CHECK(run_on(side.lookup, &(struct request){ .key = { used } }, &size));
	}
	for (void *last = NULL; !bpf_map_get_next_key(side.map, last, &next); last = &next)
		kept++;
	CHECK_EQ(kept, ENTRIES);
}

#define ROUNDS 20000

static void two_processors_lose_no_update(void)
{
	int program = load(XDP, "lddw r6, value:memory; mov r2, 1; lock add [r6+0], r2;"
				"lddw r7, value:locked; mov r1, r7; call spin_lock;"
				"ldxw r2, [r7+4]; add r2, 1; stxw [r7+4], r2; mov r1, r7; call spin_unlock; exit");
	LIBBPF_OPTS(bpf_test_run_opts, options, .data_in = load_log, .data_size_in = 64, .repeat = ROUNDS);
	pid_t child = start_child();
	int key = 0, value[2];

	stay_on(!child);
	CHECK(!bpf_prog_test_run_opts(program, &options));
	if (!child)
		_exit(0);
	CHECK_EQ(finish_child(child), 0);
	CHECK_EQ(memory[0], 2 * ROUNDS);
	CHECK(!bpf_map_lookup_elem_flags(maps[LOCKED], &key, value, BPF_F_LOCK));
	CHECK_EQ(value[1], 2 * ROUNDS);
}

/* A map of two has two buckets, so half of the keys get as far as the comparison. */
static void every_byte_of_a_key_counts(void)
{
	for (int size = 1; size <= 23; size++) {
		unsigned char key[24] = {};
		int map = make_map(BPF_MAP_TYPE_HASH, size, 8, 2, BPF_F_ISOLATED);
		__u64 value = 0;

		CHECK(!bpf_map_update_elem(map, key, &value, 0));
		for (int bit = 0; bit < 8 * size; bit++) {
			key[bit / 8] ^= 1 << bit % 8;
			CHECK_EQ(bpf_map_lookup_elem(map, key, &value), -ENOENT);
			key[bit / 8] = 0;
		}
		CHECK(!bpf_map_lookup_elem(map, key, &value));
		close(map);
	}
}

static int add_digit(void *digits, void *record, size_t size)
{
	CHECK_EQ(size, 8);
	*(long *)digits = *(long *)digits * 10 + *(long *)record;
	return 0;
}

#define RESERVE(reg, digit) \
	"lddw r1, map:ring; mov r2, 8; mov r3, 0; call ringbuf_reserve; mov " reg ", r0; stdw [r0+0], " digit ";"
#define FINISH(reg, how) "mov r1, " reg "; mov r2, 0; call ringbuf_" how ";"

static void records_arrive_in_the_order_of_their_reservation(void)
{
	long digits = 0;
	struct ring_buffer *ring = ring_buffer__new(maps[RING], add_digit, &digits, NULL);

	run(load(XDP, RESERVE("r6", "1") RESERVE("r7", "2") RESERVE("r8", "3")
		      FINISH("r8", "submit") FINISH("r7", "discard") FINISH("r6", "submit")
		      "stdw [r10-8], 4; lddw r1, map:ring; mov r2, r10; add r2, -8; mov r3, 8; mov r4, 0;"
		      "call ringbuf_output; exit"));
	CHECK_EQ(ring_buffer__poll(ring, -1), 3);
	CHECK_EQ(digits, 134);
}

static void a_map_outlives_its_descriptor(void)
{
	int program, key = 0;
	__u64 value = 7;

	maps[SPARE] = make_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1, BPF_F_ISOLATED);
	CHECK(!bpf_map_update_elem(maps[SPARE], &key, &value, 0));
	program = load(XDP, "lddw r1, value:spare; ldxdw r0, [r1+0]; exit");
	close(maps[SPARE]);
	usleep(100000);
	CHECK_EQ(run(program), 7);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(every_byte_of_a_key_counts),
		TEST(two_processors_lose_no_update),
		TEST(records_arrive_in_the_order_of_their_reservation),
		TEST(a_map_outlives_its_descriptor),
	};

	for (size_t i = 0; i < COUNT(shapes); i++)
		run_case(shapes[i].name, compare_with_linux, &shapes[i]);
	run_case("an LRU hash", an_lru_hash_keeps_what_is_used, &(struct shape){ "", BPF_MAP_TYPE_LRU_HASH, 4, 8 });
	run_case("a per-CPU LRU hash", an_lru_hash_keeps_what_is_used,
		 &(struct shape){ "", BPF_MAP_TYPE_LRU_PERCPU_HASH, 4, 8 });
	run_tests(tests, COUNT(tests));
	return finish_cases();
}
