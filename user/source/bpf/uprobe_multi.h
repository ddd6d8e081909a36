/* Uprobe-multi links (Linux 6.6), by raw system call: libbpf 1.1 and its headers predate them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define NMT_ATTACH_UPROBE_MULTI 48
/* As a pid: the probes patch the file in every process on the host. */
#define NMT_EVERY_PROCESS (-1)

/* Returns the link, or -1 with errno set. A `pid` of 0 would patch every process: it is refused. */
int nmt_uprobe_multi_link(int program, const char *path, const uint64_t *offsets,
                          const uint64_t *cookies, uint32_t count, bool return_probes, pid_t pid);
