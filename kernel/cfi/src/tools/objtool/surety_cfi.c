// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lists an object's return sites and function entries, and turns its jumps to
 * the checks into calls. Working on the object covers assembly as well as C.
 */

#include <string.h>

#include <objtool/check.h>
#include <objtool/elf.h>
#include <objtool/objtool.h>

#define CALL_OPCODE 0xe8
#define JUMP_OPCODE 0xe9
#define BRANCH_SIZE 5
/* As laid out in arch/x86/kernel/surety_cfi/checks.S. */
#define CALL_CHECK_TO_JUMP_CHECK 64

struct place {
	struct section *section;
	unsigned long offset;
};

/* Says whether an instruction gives a place, and which. */
typedef bool place_finder(struct instruction *insn, struct place *place);

static bool is_kept(struct section *section)
{
	return section->sh.sh_flags & SHF_EXECINSTR &&
	       strncmp(section->name, ".discard", strlen(".discard"));
}

static unsigned long opcode_offset(struct instruction *insn)
{
	return insn->offset + insn->len - BRANCH_SIZE;
}

/* Objtool takes calls within a function, and those to the thunks, for other things. */
static bool is_branch(struct instruction *insn, unsigned char opcode)
{
	const unsigned char *code = insn->sec->data->d_buf;

	return insn->len >= BRANCH_SIZE && code[opcode_offset(insn)] == opcode &&
	       (is_jump(insn) || insn->type == INSN_RETURN);
}

static bool find_return_site(struct instruction *insn, struct place *place)
{
	struct alt_group *group = insn->alt_group;
	bool is_call = insn->type == INSN_CALL || insn->type == INSN_CALL_DYNAMIC ||
		       (insn->type == INSN_JUMP_UNCONDITIONAL && is_branch(insn, CALL_OPCODE));

	*place = (struct place){ insn->sec, insn->offset + insn->len };
	/* An alternative runs where its original was. */
	if (group && group->orig_group) {
		struct instruction *original = group->orig_group->first_insn;

		place->section = original->sec;
		place->offset += original->offset - group->first_insn->offset;
	}
	return is_call && !insn->dead_end;
}

/* Whatever can be called through a pointer comes after a symbol that holds its type. */
static bool find_entry(struct instruction *insn, struct place *place)
{
	struct symbol *type = insn->sym;

	if (!type || type->offset != insn->offset || strncmp(type->name, "__cfi_", strlen("__cfi_")))
		return false;
	*place = (struct place){ insn->sec, type->offset + type->len };
	return true;
}

/* Returns how many places there are, and enters them in the list if there is one. */
static int visit_places(struct objtool_file *file, place_finder *find, struct section *list)
{
	struct instruction *insn;
	struct section *section;
	struct place place;
	int count = 0;

	for_each_sec(file, section) {
		if (!is_kept(section))
			continue;
		sec_for_each_insn(file, section, insn) {
			if (!find(insn, &place))
				continue;
			if (list && !elf_init_reloc_text_sym(file->elf, list, count * sizeof(int), count,
							     place.section, place.offset))
				return -1;
			count++;
		}
	}
	return count;
}

static int list_places(struct objtool_file *file, place_finder *find, const char *name)
{
	int count = visit_places(file, find, NULL);
	struct section *list;

	if (!count)
		return 0;
	list = elf_create_section_pair(file->elf, name, sizeof(int), count, count);
	return list ? visit_places(file, find, list) : -1;
}

static int call_instead(struct elf *elf, struct instruction *insn)
{
	const char call = (char)CALL_OPCODE;
	struct reloc *target;

	if (!is_branch(insn, JUMP_OPCODE))
		return 0;
	target = find_reloc_by_dest(elf, insn->sec, opcode_offset(insn) + 1);
	if (!target || !(target->sym->return_thunk || target->sym->retpoline_thunk))
		return 0;
	if (target->sym->retpoline_thunk)
		set_reloc_addend(elf, target, reloc_addend(target) + CALL_CHECK_TO_JUMP_CHECK);
	return elf_write_insn(elf, insn->sec, opcode_offset(insn), 1, &call);
}

int surety_cfi_rewrite(struct objtool_file *file)
{
	struct instruction *insn;
	struct section *section;

	if (list_places(file, find_return_site, ".cfi_return_sites") < 0 ||
	    list_places(file, find_entry, ".cfi_entry_sites") < 0)
		return -1;
	for_each_sec(file, section)
		sec_for_each_insn(file, section, insn)
			if (call_instead(file->elf, insn))
				return -1;
	return 0;
}
