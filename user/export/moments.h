/* What the exports with a time axis share. */
#pragma once

#include "snapshot/snapshot.h"

/*
 * The process's timeline or, if that has no intervals, one that spans its trace and ends with its
 * tables. Clear it as any timeline. Its strings stay the process's.
 */
struct nmt_timeline nmt_moments_of(const struct nmt_snapshot *snapshot,
                                   const struct nmt_process_info *process);

/* The process's warnings, and one if timed events were counted but not kept. New strings. */
GPtrArray *nmt_moments_warnings(const struct nmt_process_info *process);

#define NMT_AUTO_TIMELINE __attribute__((cleanup(nmt_timeline_clear))) struct nmt_timeline
