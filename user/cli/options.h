/* The table of all options. A command takes those of its groups. */
#pragma once

#include <argp.h>

#include "cli/settings.h"

enum nmt_key {
    KEY_DURATION = 'd',
    KEY_OUTPUT = 'o',
    KEY_HELP = 'h',
    KEY_FORMAT = 256,
    KEY_REPORT_FILE,
    KEY_SCALE,
    KEY_DETAIL,
    KEY_LEAKS,
    KEY_BY,
    KEY_WEIGHT,
    KEY_RULES,
    KEY_LEVEL,
    KEY_DEPTH,
    KEY_UNWIND,
    KEY_FOLLOW,
    KEY_MAX_OVERHEAD,
    KEY_MAPPINGS,
    KEY_UPROBES,
    KEY_RETURNS,
    KEY_NO_STACK_MEMO,
    KEY_STACK_BYTES,
    KEY_RING_SIZE,
    KEY_MAX_BLOCKS,
    KEY_MAX_SITES,
    KEY_USER,
    KEY_COMM,
    KEY_CGROUP,
    KEY_UID,
    KEY_RECORD,
    KEY_RECORD_MAX_SIZE,
    KEY_INTERVAL,
    KEY_STALL_THRESHOLD,
    KEY_LISTEN,
    KEY_SNAPSHOT_AT_RSS,
    KEY_SNAPSHOT_DIR,
    KEY_AT,
    KEY_TIMELINE
};

/* A new array for argp. */
struct argp_option *nmt_options_of(unsigned groups);

/* The long name, or NULL if `key` is not ours. */
const char *nmt_option_name(int key);
