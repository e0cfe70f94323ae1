// SPDX-License-Identifier: GPL-2.0-only
/* Many installs at once, while the helper is killed at random. */
#include "lib/filters.h"

#include <pthread.h>
#include <stdatomic.h>

#define INSTALLS	10000
#define THREADS		4
/* The helper is killed after up to so many installs. */
#define LONGEST_LIFE	600

static atomic_long started, finished, refused;

static void *probe_on_thread(void *kind)
{
	return (void *)(long)probe((long)kind);
}

static void *keep_installing(void *unused)
{
	for (long n; (n = started++) < INSTALLS; finished++) {
		pthread_t thread;
		void *error;

		/* A seccomp filter goes only with its thread. */
		CHECK(!pthread_create(&thread, NULL, probe_on_thread, (void *)(n % KINDS)));
		CHECK(!pthread_join(thread, &error));
		CHECK(!error || (long)error == EAGAIN);
		refused += !!error;

		/* Else a slow restart would use up the installs. */
		while (n % 4 == 0 && !counter("helper_pid"))
			pause_briefly();
	}
	return unused;
}

static long total(const char *path)
{
	long sum = 0;

	for (int kind = 0; kind < KINDS; kind++)
		sum += path_counter(kind, path);
	return sum;
}

/* Each struct bpf_prog is an area of vmalloc space. */
static long live_programs(void)
{
	FILE *areas = fopen("/proc/vmallocinfo", "r");
	char line[256];
	long count = 0;

	CHECK(areas);
	while (fgets(line, sizeof(line), areas))
		count += strstr(line, "bpf_prog_alloc") || strstr(line, "bpf_prog_realloc");
	fclose(areas);
	return count;
}

static void nothing_leaks(void)
{
	long programs = live_programs(), threshold = jit_memory_threshold();
	long native = total("native"), fallback = total("fallback"), failed = total("failed");
	pthread_t threads[THREADS];
	int kills = 0;

	for (int n = 0; n < THREADS; n++)
		CHECK(!pthread_create(&threads[n], NULL, keep_installing, NULL));
	for (long next; (next = finished + random() % LONGEST_LIFE) < INSTALLS; kills++) {
		set_mode(random() % 2 ? "require" : "prefer");
		while (finished < next)
			pause_briefly();
		kill_helper();
		/* Long enough for some installs to find none. */
		usleep(20000);
		start_helper();
	}
	for (int n = 0; n < THREADS; n++)
		CHECK(!pthread_join(threads[n], NULL));

	native = total("native") - native;
	fallback = total("fallback") - fallback;
	failed = total("failed") - failed;
	printf("# %d kills: %ld native, %ld fell back, %ld failed\n",
	       kills, native, fallback, failed);
	CHECK_EQ(native + fallback + failed, INSTALLS);
	CHECK_EQ(failed, refused);
	CHECK(native > INSTALLS / 2 && fallback && failed);

	await_counter("live_requests", 0);
	await_counter("live_images", 0);
	CHECK_EQ(counter("live_bytes"), 0);
	while (live_programs() != programs)
		pause_briefly();
	set_mode("require");
	CHECK_EQ(jit_memory_threshold(), threshold);
}

int main(void)
{
	static const struct test tests[] = { TEST(nothing_leaks) };

	return run_tests(tests, COUNT(tests));
}
