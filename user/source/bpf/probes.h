/* The probes of one pid, as it loads code, loses threads, forks and execs. */
#pragma once

#include "core/source.h"
#include "proc/proc.h"
#include "source/bpf/uprobes.h"

/* What those of all processes share. */
struct nmt_probe_setting {
    struct nmt_uprobe_programs programs;
    struct nmt_plan_options options;
    unsigned revision;  /* of the options */
    GHashTable *shared; /* NULL unless each file is probed once, in every process on the host */
};

/* They outlast an exec, so libc's are live from its first instruction. */
struct nmt_probes {
    const struct nmt_probe_setting *setting;
    pid_t pid;
    bool own_child;
    uint64_t program;      /* these two as of the last request */
    struct nmt_proc *proc; /* or NULL */
    bool returns_are_unsafe;
    uint64_t inherited_at;
    GArray *attachments;
};

struct nmt_probes *nmt_probes_new(const struct nmt_probe_setting *setting, pid_t pid,
                                  bool own_child);
void nmt_probes_free(struct nmt_probes *probes);

/* All of these add their failures to `report`. */
bool nmt_probes_add(struct nmt_probes *probes, const GPtrArray *images,
                    struct nmt_probe_report *report, GError **error);
void nmt_probes_inherit(struct nmt_probes *probes, const struct nmt_probes *parent,
                        struct nmt_probe_report *report);
void nmt_probes_leave_thread(struct nmt_probes *probes, pid_t tid, struct nmt_probe_report *report);
/* After the setting's options have changed. */
void nmt_probes_replan(struct nmt_probes *probes, struct nmt_probe_report *report);

/* Drops those that an exec has cut off from the process. */
void nmt_probes_execed(struct nmt_probes *probes, const struct nmt_event *exec);
void nmt_probes_remove(struct nmt_probes *probes, const GPtrArray *images);

/* Whether it has any, or the images would get some. */
bool nmt_probes_need_return_probes(const struct nmt_probes *probes, const GPtrArray *images);

/* Lists them all in the report. */
void nmt_probes_describe(struct nmt_probes *probes, struct nmt_probe_report *report);
