// SPDX-License-Identifier: GPL-2.0-only
/* The guest's files, network and clock. */
#include "init.h"

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void make_parents(const char *path)
{
	char *copy = strdup(path);

	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(copy, 0755);
	}
	free(copy);
}

static void mount_on(const char *target, const char *source, const char *type, long flags,
		     const char *options)
{
	make_parents(target);
	mkdir(target, 0755);
	if (mount(source, target, type, flags, options))
		fail("cannot mount %s on %s: %m", source, target);
}

static void replace_with_link(const char *path, const char *target)
{
	make_parents(path);
	unlink(path);
	if (symlink(target, path))
		fail("cannot link %s to %s: %m", path, target);
}

void mount_devices(void)
{
	mount_on("/dev", "devtmpfs", "devtmpfs", 0, NULL);
	mount_on("/proc", "proc", "proc", 0, NULL);
	mount_on("/sys", "sysfs", "sysfs", 0, NULL);
}

/*
 * The root is the host's, under a layer in memory. That layer takes the job's links and whatever
 * is written to /tmp, so the host's /tmp stays visible.
 */
static void enter_root(void)
{
	mount_on("/host", "host", "9p", MS_RDONLY,
		 "trans=virtio,version=9p2000.L,cache=loose,msize=512000");
	mount_on("/layer", "tmpfs", "tmpfs", 0, NULL);
	MUST(mkdir("/layer/upper", 0755));
	MUST(mkdir("/layer/work", 0755));
	mount_on("/root", "overlay", "overlay", 0,
		 "lowerdir=/host,upperdir=/layer/upper,workdir=/layer/work");

	mount_on("/root/dev", "/dev", NULL, MS_MOVE, NULL);
	mount_on("/root/proc", "/proc", NULL, MS_MOVE, NULL);
	mount_on("/root/sys", "/sys", NULL, MS_MOVE, NULL);
	mount_on("/root/run", "tmpfs", "tmpfs", 0, "mode=755");
	mount_on("/root" LAB, "/lab", NULL, MS_BIND, NULL);

	/* After a plain chroot, Linux would refuse user namespaces. */
	MUST(chdir("/root"));
	MUST(mount(".", "/", NULL, MS_MOVE, NULL));
	MUST(chroot("."));

	mount_on("/tmp", "/tmp", NULL, MS_BIND, NULL);
	mount_on("/dev/pts", "devpts", "devpts", 0, "mode=620,ptmxmode=666");
	mount_on("/dev/shm", "tmpfs", "tmpfs", 0, NULL);
	mount_on("/sys/fs/cgroup", "cgroup2", "cgroup2", 0, NULL);
	mount_on("/sys/kernel/debug", "debugfs", "debugfs", 0, NULL);
	replace_with_link("/dev/fd", "/proc/self/fd");
	replace_with_link("/dev/stdin", "fd/0");
	replace_with_link("/dev/stdout", "fd/1");
	replace_with_link("/dev/stderr", "fd/2");
	for (char **link = job_list("links"); *link; link += 2)
		replace_with_link(link[0], link[1]);
	MUST(mount(NULL, "/", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL));
}

static void raise_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int control = MUST(socket(AF_INET, SOCK_DGRAM, 0));

	MUST(ioctl(control, SIOCSIFFLAGS, &request));
	close(control);
}

void set_up_system(void)
{
	struct timespec now = { .tv_sec = atoll(*job_list("time")) };

	enter_root();
	raise_loopback();
	MUST(clock_settime(CLOCK_REALTIME, &now));
	MUST(sethostname("localhost", strlen("localhost")));
}
