/* Processes that a signal has stopped. Deadlines are times of the monotonic clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

bool nmt_stops_is_stopped(pid_t thread);

/* Waits until the thread is stopped, or has SIGSTOP pending. False if it went, or was continued. */
bool nmt_stops_await(pid_t thread, uint64_t deadline);

/* Sends SIGCONT, and then again any stop that was pending, since SIGCONT cancels those. */
void nmt_stops_continue(pid_t pid);

/*
 * Tracers and guards take turns with a process, or a second SIGCONT could fall into its next hold.
 * Returns a descriptor, and the turn lasts until that is closed.
 */
int nmt_stops_take_turn(pid_t pid, uint64_t deadline);
