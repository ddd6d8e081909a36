/* Standing in for the command of `run` towards the shell, which only knows of us. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Whether the command has stopped in a process group of its own, as a shell does for `suspend`. Our
 * shell hears nothing of that, and the terminal would hang. In our group, we stop along with it.
 */
bool nmt_job_has_stopped_alone(pid_t command);

/* Stops until our shell continues us, then gives the command its terminal and continues it. */
void nmt_job_stop_with(pid_t command);
