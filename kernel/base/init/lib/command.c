// SPDX-License-Identifier: GPL-2.0-only
/* Runs the command, and carries its streams to and from the host. */
#include "init.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

/* Init's ends of the command's streams; -1 once closed. */
struct streams {
	int input, output, errors;
};

static _Noreturn void execute(char **arguments)
{
	sigset_t none;
	int error;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(arguments[0], arguments);
	error = errno;
	fprintf(stderr, "cannot execute %s: %m\n", arguments[0]);
	_exit(error == ENOENT ? 127 : 126);
}

static pid_t start_on_pipes(char **arguments, struct streams *streams)
{
	int input[2], output[2], errors[2];
	pid_t child;

	MUST(pipe2(input, O_CLOEXEC));
	MUST(pipe2(output, O_CLOEXEC));
	MUST(pipe2(errors, O_CLOEXEC));
	child = MUST(fork());
	if (!child) {
		setsid();
		dup2(input[0], 0);
		dup2(output[1], 1);
		dup2(errors[1], 2);
		execute(arguments);
	}
	close(input[0]);
	close(output[1]);
	close(errors[1]);
	*streams = (struct streams){ input[1], output[0], errors[0] };
	return child;
}

static pid_t start_on_terminal(char **arguments, struct streams *streams)
{
	int terminal;
	pid_t child = MUST(forkpty(&terminal, NULL, NULL, NULL));

	if (!child)
		execute(arguments);
	*streams = (struct streams){ MUST(dup(terminal)), terminal, -1 };
	return child;
}

static void close_stream(int *stream)
{
	close(*stream);
	*stream = -1;
}

/* Returns whether there was anything to forward. */
static bool forward(int *stream, enum frame_kind kind)
{
	char bytes[FRAME_MAX];
	ssize_t length = read(*stream, bytes, sizeof(bytes));

	if (length > 0)
		channel_send(kind, bytes, length);
	else if (!length || errno != EAGAIN)
		close_stream(stream);
	return length > 0;
}

/* Leaves in the frame whatever input the command has no room for yet. */
static void deliver(struct frame *frame, int *input)
{
	ssize_t taken = frame->length;

	if (frame->kind == FRAME_WINDOW) {
		struct winsize size = { 0 };

		memcpy(&size, frame->bytes, 2 * sizeof(size.ws_row));
		ioctl(*input, TIOCSWINSZ, &size);
	} else if (!frame->length) {
		close_stream(input);
	} else if ((taken = write(*input, frame->bytes, frame->length)) < 0) {
		taken = errno == EAGAIN ? 0 : frame->length;
	}
	frame->length -= taken;
	memmove(frame->bytes, frame->bytes + taken, frame->length);
}

/* Reaps every orphan. Returns the command's status as a shell gives it, or -1 if it still runs. */
static int reap(int signals, pid_t command)
{
	struct signalfd_siginfo signal;
	int status;
	pid_t child;

	MUST(read(signals, &signal, sizeof(signal)));
	while ((child = waitpid(-1, &status, WNOHANG)) > 0)
		if (child == command)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return -1;
}

int run_command(char **arguments)
{
	static struct frame pending;
	struct streams streams;
	int signals, status = -1;
	sigset_t blocked;
	pid_t command;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	signals = MUST(signalfd(-1, &blocked, SFD_CLOEXEC));
	command = (*job_list("terminal") ? start_on_terminal : start_on_pipes)(arguments, &streams);
	fcntl(streams.input, F_SETFL, O_NONBLOCK);
	fcntl(streams.output, F_SETFL, O_NONBLOCK);
	fcntl(streams.errors, F_SETFL, O_NONBLOCK);
	channel_send(FRAME_READY, "", 0);

	while (status < 0) {
		struct pollfd waits[] = {
			{ .fd = streams.output, .events = POLLIN },
			{ .fd = streams.errors, .events = POLLIN },
			{ .fd = pending.length ? -1 : channel, .events = POLLIN },
			{ .fd = pending.length ? streams.input : -1, .events = POLLOUT },
			{ .fd = signals, .events = POLLIN },
		};

		MUST(poll(waits, sizeof(waits) / sizeof(*waits), -1));
		if (waits[0].revents)
			forward(&streams.output, FRAME_STDOUT);
		if (waits[1].revents)
			forward(&streams.errors, FRAME_STDERR);
		if (waits[2].revents)
			channel_receive(&pending);
		if (waits[2].revents || waits[3].revents)
			deliver(&pending, &streams.input);
		if (waits[4].revents)
			status = reap(signals, command);
	}

	/* What the command left running could write for ever. */
	kill(-1, SIGKILL);
	while (forward(&streams.output, FRAME_STDOUT))
		;
	while (forward(&streams.errors, FRAME_STDERR))
		;
	return status;
}
