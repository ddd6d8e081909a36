/* What differs between releases of Go, for amd64. */
#pragma once

#include "binary/elf_file.h"

#define NMT_GO_OLDEST_RELEASE 19
#define NMT_GO_NEWEST_RELEASE 26
/* memstats begins with so many heapStatsDelta, and has mspan_sys so many words after them. */
#define NMT_GO_STATS_GENERATIONS 3
#define NMT_GO_STATS_SPAN_TABLE 3

/* Offsets, in the structure of the runtime that begins their name. */
struct nmt_go_layout {
    uint16_t module_function_data;
    uint16_t g_frame_pointer; /* sched.bp */
    uint16_t g_status;
    uint16_t g_starter; /* gopc */
    uint16_t m_goroutine;
    uint16_t span_count;      /* nelems */
    uint16_t span_bits;       /* allocBits, which gcmarkBits follows */
    uint16_t span_generation; /* sweepgen; the count, class, state and size follow */
    uint16_t stats_words;     /* the size of a heapStatsDelta */
};

/* A new string, such as "go1.22.3"; empty if the file does not say. */
char *nmt_go_version_of(const struct nmt_elf_file *file);

/* NULL for a release that is not known, which includes any built from a development tree. */
const struct nmt_go_layout *nmt_go_layout_of(const char *version);
