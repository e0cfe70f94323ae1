/* The records of one trial, in little-endian words. src/state.rs and core/Cosim/Trial.lean have the same layout. */
#include <stdint.h>

struct start {
	uint8_t code[16];
	uint64_t pc, flags;
	uint64_t page;   /* Filled in: the page of data that the instruction asked for. */
	uint64_t rights; /* PROT_* for that page; cleared if it asked for none. */
	/* arm64 only. The last three are filled in, with sp as the modifier. */
	uint64_t guarded, sign_first, link_signed, link_stripped, link_resigned;
	uint8_t fill[56]; /* Repeated over the page. */
	uint64_t registers[33];
};

struct outcome {
	uint64_t faulted; /* If so, the rest is zero. */
	uint64_t pc, flags, defined_flags;
	uint64_t changed_bytes, digest_of_changes;
	uint64_t registers[33];
};
