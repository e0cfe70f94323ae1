// SPDX-License-Identifier: GPL-2.0-only
#include "check.h"

#include <ctype.h>

#include "assemble.h"

struct name {
	const char *text;
	__u64 value;
};

struct names {
	struct name all[256];
	size_t count;
};

#define HELPER_NAME(name, ...) #name
static const char *const helpers[] = { __BPF_FUNC_MAPPER(HELPER_NAME) };

static const struct name operations[] = {
	{ "add", BPF_ADD }, { "sub", BPF_SUB }, { "mul", BPF_MUL }, { "div", BPF_DIV },
	{ "sdiv", BPF_DIV }, { "mod", BPF_MOD }, { "smod", BPF_MOD }, { "or", BPF_OR },
	{ "and", BPF_AND }, { "xor", BPF_XOR }, { "lsh", BPF_LSH }, { "rsh", BPF_RSH },
	{ "arsh", BPF_ARSH }, { "neg", BPF_NEG }, { "mov", BPF_MOV }, { "xchg", BPF_XCHG },
	{ "cmpxchg", BPF_CMPXCHG }, { "ja", BPF_JA }, { "jeq", BPF_JEQ }, { "jne", BPF_JNE },
	{ "jgt", BPF_JGT }, { "jge", BPF_JGE }, { "jlt", BPF_JLT }, { "jle", BPF_JLE },
	{ "jsgt", BPF_JSGT }, { "jsge", BPF_JSGE }, { "jslt", BPF_JSLT }, { "jsle", BPF_JSLE },
	{ "jset", BPF_JSET },
};

static const struct name sizes[] = { { "b", BPF_B }, { "h", BPF_H }, { "w", BPF_W }, { "dw", BPF_DW } };

static struct names symbols, labels;
static struct assembly result;
static bool is_second_pass;

static const struct name *find(const struct name *names, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(names[i].text, text))
			return &names[i];
	return NULL;
}

static __u64 value_of(const struct name *names, size_t count, const char *text)
{
	const struct name *name = find(names, count, text);

	if (!name)
		fprintf(stderr, "the assembler does not know \"%s\"\n", text);
	CHECK(name);
	return name->value;
}

static void define(struct names *names, const char *text, __u64 value)
{
	CHECK(names->count < COUNT(names->all));
	names->all[names->count++] = (struct name){ strdup(text), value };
}

const char *helper_name(size_t number)
{
	return number < COUNT(helpers) ? helpers[number] : NULL;
}

void define_symbol(const char *name, __u64 value)
{
	define(&symbols, name, value);
}

/* What follows @prefix, or NULL. */
static char *after(char *word, const char *prefix)
{
	return strncmp(word, prefix, strlen(prefix)) ? NULL : word + strlen(prefix);
}

static __u64 number(const char *word)
{
	char *end;
	__u64 value = strtoull(word, &end, 0);

	return *word && !*end ? value : value_of(symbols.all, symbols.count, word);
}

static bool is_register(const char *word)
{
	return word[0] == 'r' && isdigit(word[1]);
}

static int register_of(const char *word)
{
	CHECK(is_register(word));
	return atoi(word + 1);
}

/* Of "r1+8". */
static int offset_of(const char *word)
{
	const char *sign = strpbrk(word, "+-");

	return sign ? number(sign) : 0;
}

static int distance_to(const char *word)
{
	if (!isalpha(*word) && *word != '_')
		return number(word);
	return is_second_pass ? value_of(labels.all, labels.count, word) - result.length - 1 : 0;
}

static struct bpf_insn *add(int code, int dst, int src, int offset, int constant)
{
	CHECK(result.length < (int)COUNT(result.code));
	result.code[result.length] = (struct bpf_insn){ code, dst, src, offset, constant };
	return &result.code[result.length++];
}

static void add_with_operand(int code, const char *dst, const char *operand, int offset)
{
	if (is_register(operand))
		add(code | BPF_X, register_of(dst), register_of(operand), offset, 0);
	else
		add(code | BPF_K, register_of(dst), 0, offset, number(operand));
}

/* Cuts "32" off a name. */
static bool take_narrow(char *word)
{
	char *suffix = strstr(word, "32");

	if (suffix)
		*suffix = 0;
	return suffix;
}

static void add_wide(char **words)
{
	char *map = after(words[2], "map:"), *value = after(words[2], "value:");
	char *function = after(words[2], "function:");
	__u64 constant = function ? (__u32)distance_to(function) : number(map ?: value ?: words[2]);
	int source = map ? BPF_PSEUDO_MAP_IDX : value ? BPF_PSEUDO_MAP_IDX_VALUE :
		     function ? BPF_PSEUDO_FUNC : 0;

	add(BPF_LD | BPF_IMM | BPF_DW, register_of(words[1]), source, 0, constant);
	add(0, 0, 0, 0, constant >> 32);
}

static void add_atomic(char **words)
{
	bool fetches = !strcmp(words[1], "fetch");
	int size = take_narrow(words[1 + fetches]) ? BPF_W : BPF_DW;

	words += 1 + fetches;
	add(BPF_STX | BPF_ATOMIC | size, register_of(words[1]), register_of(words[2]), offset_of(words[1]),
	    value_of(operations, COUNT(operations), words[0]) | (fetches ? BPF_FETCH : 0));
}

static void add_call(char **words)
{
	size_t helper = 0;

	while (helper < COUNT(helpers) && strcmp(helpers[helper], words[1]))
		helper++;
	if (!strcmp(words[1], "local"))
		add(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, distance_to(words[2]));
	else if (is_register(words[1]))
		add(BPF_JMP | BPF_CALL | BPF_X, register_of(words[1]), 0, 0, 0);
	else
		add(BPF_JMP | BPF_CALL, 0, 0, 0, helper < COUNT(helpers) ? helper : number(words[1]));
}

static void add_operation(char **words)
{
	bool is_narrow = take_narrow(*words);
	int code = value_of(operations, COUNT(operations), *words);

	if (**words == 'j')
		code |= is_narrow ? BPF_JMP32 : BPF_JMP;
	else
		code |= is_narrow ? BPF_ALU : BPF_ALU64;
	if (!strcmp(*words, "ja"))
		add(code, 0, 0, is_narrow ? 0 : distance_to(words[1]), is_narrow ? distance_to(words[1]) : 0);
	else if (**words == 'j')
		add_with_operand(code, words[1], words[2], distance_to(words[3]));
	else if (!strcmp(*words, "neg"))
		add(code, register_of(words[1]), 0, 0, 0);
	else
		add_with_operand(code, words[1], words[2], !strcmp(*words, "sdiv") || !strcmp(*words, "smod"));
}

#define SIZE(text) value_of(sizes, COUNT(sizes), text)

static bool add_access(char **words)
{
	char *size;

	if ((size = after(*words, "ldxs")))
		return add(BPF_LDX | SIGN_EXTENDING_LOAD | SIZE(size), register_of(words[1]),
			   register_of(words[2]), offset_of(words[2]), 0);
	if ((size = after(*words, "ldx")))
		return add(BPF_LDX | BPF_MEM | SIZE(size), register_of(words[1]), register_of(words[2]),
			   offset_of(words[2]), 0);
	if ((size = after(*words, "stx")))
		return add(BPF_STX | BPF_MEM | SIZE(size), register_of(words[1]), register_of(words[2]),
			   offset_of(words[1]), 0);
	if ((size = after(*words, "st")))
		return add(BPF_ST | BPF_MEM | SIZE(size), register_of(words[1]), 0, offset_of(words[1]),
			   number(words[2]));
	if ((size = after(*words, "ldabs")))
		return add(BPF_LD | BPF_ABS | SIZE(size), 0, 0, 0, number(words[1]));
	if ((size = after(*words, "ldind")))
		return add(BPF_LD | BPF_IND | SIZE(size), 0, register_of(words[1]), 0, number(words[2]));
	return false;
}

static void add_instruction(char **words)
{
	char *bits;

	if (!strcmp(*words, "exit")) {
		/* The first one is also a label. */
		define(&labels, "exit", result.length);
		add(BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
	} else if (!strcmp(*words, "lddw")) {
		add_wide(words);
	} else if (!strcmp(*words, "lock")) {
		add_atomic(words);
	} else if (!strcmp(*words, "call")) {
		add_call(words);
	} else if (!strcmp(*words, "raw")) {
		add(number(words[1]), number(words[2]), number(words[3]), number(words[4]), number(words[5]));
	} else if ((bits = after(*words, "movsx"))) {
		add_with_operand((atoi(bits) % 100 == 32 ? BPF_ALU : BPF_ALU64) | BPF_MOV, words[1], words[2],
				 atoi(bits) / 100);
	} else if ((bits = after(*words, "be") ?: after(*words, "le"))) {
		add(BPF_ALU | BPF_END | (**words == 'b' ? BPF_TO_BE : BPF_TO_LE), register_of(words[1]), 0, 0,
		    number(bits));
	} else if ((bits = after(*words, "bswap") ?: after(*words, "swap"))) {
		add(BPF_ALU64 | BPF_END, register_of(words[1]), 0, 0, number(bits));
	} else if (!add_access(words)) {
		add_operation(words);
	}
}

static void add_line(char *line)
{
	char *all[8], **words = all, *rest;

	for (size_t i = 0; i < COUNT(all); i++)
		all[i] = strtok_r(i ? NULL : line, " \t\r,%[]", &rest) ?: "";
	if (**words && strchr(*words, 0)[-1] == ':') {
		strchr(*words, 0)[-1] = 0;
		define(&labels, *words++, result.length);
	}
	if (**words)
		add_instruction(words);
}

static void add_text(const char *text)
{
	char *copy = strdup(text), *rest = copy, *line, *part;

	result.length = 0;
	while ((line = strsep(&rest, "\n"))) {
		line[strcspn(line, "#")] = 0;
		while ((part = strsep(&line, ";")))
			add_line(part);
	}
	free(copy);
}

struct assembly *assemble(const char *text)
{
	const struct name *fault;

	while (labels.count)
		free((char *)labels.all[--labels.count].text);
	is_second_pass = false;
	add_text(text);
	is_second_pass = true;
	add_text(text);
	fault = find(labels.all, labels.count, "fault");
	result.fault_at = fault ? (int)fault->value : -1;
	return &result;
}
