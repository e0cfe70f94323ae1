/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest's first process. The host's side is crates/surety-lab/src/guest. */
#ifndef LAB_INIT_H
#define LAB_INIT_H

#define _GNU_SOURCE
#include <stddef.h>
#include <stdint.h>

/* Where the initramfs's /lab appears once the root is set up. */
#define LAB "/run/lab"

/* A frame is a kind, a 16-bit little-endian length and that many bytes. */
enum frame_kind {
	FRAME_READY = 'r',	/* to the host: the command has started */
	FRAME_STDOUT = 'o',
	FRAME_STDERR = 'e',
	FRAME_TROUBLE = 't',	/* why the command could not be started */
	FRAME_VERDICT = 'v',	/* "STATUS TAINT", and nothing follows it */
	FRAME_STDIN = 'i',	/* to the guest; empty at the end of input */
	FRAME_WINDOW = 'w',	/* to the guest: rows and columns, 16 bits each */
};

#define FRAME_MAX 16384

struct frame {
	uint8_t kind;
	uint16_t length;
	char bytes[FRAME_MAX];
} __attribute__((packed));

/* channel.c */
extern int channel;
void channel_open(void);
void channel_send(enum frame_kind kind, const void *bytes, size_t length);
void channel_receive(struct frame *frame);
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Evaluates a call that returns a negative number on failure. */
#define MUST(call) ({ long result_ = (call); if (result_ < 0) fail("%s: %m", #call); result_; })

/* job.c */
char *read_text(const char *path, size_t *length);
char **job_list(const char *name);

/* system.c */
void mount_devices(void);
void set_up_system(void);

/* command.c */
int run_command(char **arguments);

#endif
