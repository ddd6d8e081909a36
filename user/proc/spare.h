/* The tracer's own part in a shortage of memory. */
#pragma once

#include <stdint.h>

/* What it can take before the host, or its own cgroup, runs out. */
uint64_t nmt_spare_memory(void);

/* Makes this process the OOM killer's first choice. Later children inherit that. */
void nmt_spare_others(void);
