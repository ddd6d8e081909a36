/* Processes that a signal has stopped. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

bool nmt_stops_is_stopped(pid_t thread);

/* Waits until a SIGSTOP that was sent to the thread has taken effect, for a second at most. */
void nmt_stops_await(pid_t thread);

/* Sends SIGCONT. A stop that someone else asked for meanwhile, which that cancels, is sent again.
 */
void nmt_stops_continue(pid_t pid);

/*
 * Two guards may hold one process, and one's SIGCONT must not fall into the other's next hold.
 * Returns a descriptor that is the turn until it is closed. It waits two seconds at most.
 */
int nmt_stops_take_turn(pid_t pid);
