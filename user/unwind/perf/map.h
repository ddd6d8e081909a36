/* A perf map that is read as it grows. The file is the target's, and so is not trusted. */
#pragma once

#include "base/arithmetic.h"
#include "base/error.h"
#include "unwind/perf/table.h"

/* Of the file that is yet to be read, and of the memory that its names take. */
#define NMT_PERF_MAX_BYTES (256 * NMT_MIB)

struct nmt_perf_map {
    int fd; /* -1 once it is refused */
    uint64_t offset;
    char last_read[64]; /* the bytes before `offset` */
    size_t last_length;
    uint64_t complete_at;         /* the table has all that was written by then */
    struct nmt_perf_table *table; /* NULL once it is refused */
    GError *refusal;
    bool was_cut; /* so the names from before are gone */
};

/* Takes over `fd`, and reads nothing yet. */
struct nmt_perf_map *nmt_perf_map_new(int fd);
void nmt_perf_map_free(struct nmt_perf_map *map);

/* Reads what is new, or about `most` bytes of it. */
void nmt_perf_map_read(struct nmt_perf_map *map, uint64_t most);

/* As nmt_perf_table_at, but NULL also if the file has not been read up to `time`. */
const struct nmt_perf_entry *nmt_perf_map_at(const struct nmt_perf_map *map, uint64_t address,
                                             uint64_t time);
