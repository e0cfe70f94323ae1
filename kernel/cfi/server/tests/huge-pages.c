// SPDX-License-Identifier: GPL-2.0-only
/* Large pages keep their contents through all that Linux does to their entries. */
#include "lib/check.h"

#define SMALL		(4UL << 10)
#define LARGE		(2UL << 20)
#define COLLAPSE	25

static long kibibytes(const char *field)
{
	char text[2048];

	read_file("/proc/self/smaps_rollup", text, sizeof(text));
	CHECK(strstr(text, field));
	return atol(strstr(text, field) + strlen(field));
}

static long transparent_pages(void)
{
	return kibibytes("AnonHugePages:") * 1024 / LARGE;
}

static char *aligned_space(void)
{
	char *space = mmap(NULL, 3 * LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(space != MAP_FAILED);
	return space + LARGE - (unsigned long)space % LARGE;
}

static char *transparent_page(void)
{
	char *page = aligned_space();

	CHECK(!madvise(page, LARGE, MADV_HUGEPAGE));
	return page;
}

static void fill(char *page)
{
	for (size_t at = 0; at < LARGE; at += SMALL)
		page[at] = at / SMALL % 127 + 1;
}

static void verify(const char *page)
{
	for (size_t at = 0; at < LARGE; at += SMALL)
		CHECK_EQ(page[at], at / SMALL % 127 + 1);
}

static void write_in_a_child(char *page)
{
	pid_t child = start_child();

	if (!child) {
		verify(page);
		memset(page, 0, LARGE);
		_exit(0);
	}
	CHECK_EQ(finish_child(child), 0);
	verify(page);
}

static void copied_on_write(void)
{
	char *page = transparent_page();

	fill(page);
	CHECK_EQ(transparent_pages(), 1);
	write_in_a_child(page);
}

static void split_and_collapsed(void)
{
	char *page = transparent_page();

	fill(page);
	CHECK(!mprotect(page + SMALL, SMALL, PROT_READ));
	CHECK_EQ(transparent_pages(), 0);
	verify(page);
	CHECK(!mprotect(page + SMALL, SMALL, PROT_READ | PROT_WRITE));
	CHECK(!madvise(page, LARGE, COLLAPSE));
	CHECK_EQ(transparent_pages(), 1);
	verify(page);
}

static void zeros_are_split(void)
{
	char *page = transparent_page();

	CHECK_EQ(*(volatile char *)page, 0);
	fill(page);
	verify(page);
}

static void hidden_aged_and_moved(void)
{
	char *page = transparent_page(), *place = aligned_space();

	fill(page);
	CHECK(!mprotect(page, LARGE, PROT_NONE));
	CHECK(!mprotect(page, LARGE, PROT_READ));
	CHECK_EQ(try_write("/proc/self/clear_refs", "1"), 0);
	CHECK(mremap(page, LARGE, LARGE, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
	CHECK_EQ(transparent_pages(), 1);
	verify(place);
}

static void reserved(void)
{
	char *page;

	set_sysctl("vm/nr_hugepages", 2);
	page = mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	CHECK(page != MAP_FAILED);
	fill(page);
	CHECK_EQ(kibibytes("Private_Hugetlb:") * 1024, LARGE);
	write_in_a_child(page);
}

int main(void)
{
	static const struct test tests[] = {
		TEST(copied_on_write),
		TEST(split_and_collapsed),
		TEST(zeros_are_split),
		TEST(hidden_aged_and_moved),
		TEST(reserved),
	};

	for (size_t n = 0; n < COUNT(tests); n++) {
		pid_t child = start_child();

		if (!child) {
			tests[n].run();
			_exit(0);
		}
		report_case(!finish_child(child), "%s", tests[n].name);
		fflush(stdout);
	}
	return !!failed_cases;
}
