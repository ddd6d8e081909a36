/* The moments at which a snapshot is worth saving unasked. */
#pragma once

#include <sys/types.h>

enum nmt_alarm_cause {
    NMT_ALARM_RSS,
    NMT_ALARM_OOM_KILL,
    NMT_ALARM_CRASH,
    NMT_ALARM_EXIT /* only of the process that the trace began with */
};

struct nmt_alarm {
    pid_t pid;
    enum nmt_alarm_cause cause;
};
