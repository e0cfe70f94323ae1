/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads native code back from the kernel's log. */
#ifndef IMAGES_H
#define IMAGES_H

#include "harness.h"

struct image {
	__u8 bytes[1024];
	size_t size;
};

/* Has either JIT log its code, and opens the log at its end. */
int start_logging_images(void);
/* The one image that has been logged since. This closes the log. */
struct image read_logged_image(int log);

#endif
