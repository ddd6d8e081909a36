/* What HotSpot adds to a snapshot. Files hold these names, so they never change. */
#pragma once

#include "snapshot/snapshot.h"

#define NMT_JVM_SECTION "hotspot"
#define NMT_JVM_ARENAS "arenas" /* by category: the malloc bytes in its arenas, and their count */
#define NMT_JVM_OUTSIDE_NMT "outside_nmt" /* what NMT cannot see, largest first */
#define NMT_JVM_UNDECIDED "undecided"     /* what NMT may or may not count, such as Before Attach */

/* The module of Java frames, whose offset is a bytecode index, and of the JVM's stubs. */
#define NMT_JAVA_MODULE "[java]"

/* Returns how many rows the table has, which is 0 for a process that is no JVM. */
guint nmt_jvm_rows(const struct nmt_process_info *process, const char *table,
                   const struct nmt_group_info **rows);

/* Without peaks. */
struct nmt_usage nmt_jvm_sum(const struct nmt_process_info *process, const char *table);

extern const struct nmt_presenter nmt_jvm_presenter;
extern const struct nmt_adviser nmt_jvm_adviser;
