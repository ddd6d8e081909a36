/* The table of all options. A command takes those of its groups. */
#pragma once

#include <argp.h>

enum nmt_option_group {
    NMT_OPTIONS_NONE = 0,
    NMT_OPTIONS_REPORT = 1 << 0,
    NMT_OPTIONS_VIEWS = 1 << 1,
    NMT_OPTIONS_TARGET = 1 << 2,
    NMT_OPTIONS_TRACE = 1 << 3,
    NMT_OPTIONS_LAUNCH = 1 << 4,
    NMT_OPTIONS_FILTER = 1 << 5, /* with no operand, the command traces a system */
    NMT_OPTIONS_SERVICE = 1 << 6,
    NMT_OPTIONS_REPLAY = 1 << 7,
    NMT_OPTIONS_CENSUS = 1 << 8,
    NMT_OPTIONS_EXPLAIN = 1 << 9,
    NMT_OPTIONS_CHECK = 1 << 10,
    NMT_OPTIONS_NAMING = 1 << 11 /* of a file that was stored earlier */
};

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
    KEY_TIMELINE,
    KEY_HEAP,
    KEY_PEEK,
    KEY_HEAP_MEMORY,
    KEY_MAX_LOST,
    KEY_MAX_PEAK,
    KEY_MAX_GROWTH,
    KEY_AGAINST,
    KEY_IGNORE,
    KEY_DEBUG_DIR,
    KEY_DEBUGINFOD,
    KEY_DEBUGINFOD_TIMEOUT,
    KEY_TOP
};

/* A new array for argp. */
struct argp_option *nmt_options_of(unsigned groups);

/* The long name, or NULL if `key` is not ours. */
const char *nmt_option_name(int key);
