/* Times and durations are nanoseconds on CLOCK_MONOTONIC, the clock that stamps events. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NMT_MILLISECOND UINT64_C(1000000)
#define NMT_SECOND UINT64_C(1000000000)

static inline uint64_t nmt_clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NMT_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t nmt_clock_now(void)
{
    return nmt_clock_read(CLOCK_MONOTONIC);
}

static inline double nmt_clock_seconds(uint64_t duration)
{
    return (double)duration / (double)NMT_SECOND;
}

/* What work costs, without the time that the thread spent waiting for a core. */
static inline uint64_t nmt_clock_thread_cpu(void)
{
    return nmt_clock_read(CLOCK_THREAD_CPUTIME_ID);
}
