/*
 * Threads that read a file, allocate and contend for a lock, as many and as hard as the argument
 * says. With a second argument, it then tries what it never does otherwise, and prints the errors.
 */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total, load;

static void *work(void *path)
{
	for (long round = 1; round <= load; round++) {
		const struct timespec moment = { 0, 1000 };
		char *block = malloc(round * 64), line[16];
		FILE *file = fopen(path, "r");
		struct stat status;

		assert(file && fgets(line, sizeof line, file) && !fclose(file));
		assert(!stat(path, &status) && !access(path, R_OK));
		assert(!poll(NULL, 0, 0) && !nanosleep(&moment, NULL));
		block = realloc(block, round * 16384);
		memset(block, 1, round * 16384);
		pthread_mutex_lock(&lock);
		total += block[round];
		pthread_mutex_unlock(&lock);
		free(block);
	}
	return NULL;
}

int main(int count, char **arguments)
{
	pthread_t threads[MOST_THREADS];

	load = atol(arguments[1]);
	assert(load > 0 && load <= MOST_THREADS);
	for (long i = 0; i < load; i++)
		assert(!pthread_create(&threads[i], NULL, work, "workers.c"));
	for (long i = 0; i < load; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", total);
	if (count > 2) {
		printf("socket %d\n", socket(AF_INET, SOCK_STREAM, 0) < 0 ? errno : 0);
		printf("mkdir %d\n", mkdir("new", 0777) < 0 ? errno : 0);
		printf("create %d\n", fopen("created", "w") ? 0 : errno);
		printf("fork %d\n", fork() < 0 ? errno : 0);
	}
	return 0;
}
