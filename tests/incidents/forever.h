#pragma once

#include "../workloads/workload.h"

/* A checkpoint that does not wait. */
static inline void say_running(void)
{
    static const char line[] = "running\n";

    require(write(STDOUT_FILENO, line, strlen(line)) > 0, "write");
}
