#include "source/procfs/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/spans.h"
#include "heap/allocators.h"
#include "proc/cgroup.h"
#include "proc/inheritance.h"
#include "proc/memory.h"
#include "proc/pagemap.h"
#include "proc/patches.h"
#include "proc/stacks.h"

#define MAX_ENVIRONMENT_BYTES (128 * NMT_KIB)

bool nmt_reading_is_current(int maps)
{
    char first;

    return pread(maps, &first, 1, 0) == 1;
}

/* The kernel may take an OOM victim's pages away before it exits, and so during a reading. */
static bool is_being_killed(int view)
{
    static const char label[] = "\nShdPnd:";
    g_autofree char *status = nmt_proc_read(view, "status");
    const char *pending = status ? strstr(status, label) : NULL;

    return pending && g_ascii_strtoull(pending + strlen(label), NULL, 16) & 1U << (SIGKILL - 1);
}

static uint32_t find_tuned_allocators(int view)
{
    NMT_AUTOCLOSE int fd = openat(view, "environ", O_RDONLY | O_CLOEXEC);
    g_autofree char *environment = g_malloc(MAX_ENVIRONMENT_BYTES);
    ssize_t size = read(fd, environment, MAX_ENVIRONMENT_BYTES);

    return size > 0 ? nmt_allocators_tuned_by(environment, (size_t)size) : 0;
}

static void read_parts(struct nmt_reading *reading, const struct nmt_proc *proc, int view,
                       unsigned parts)
{
    g_autofree char *status = nmt_proc_read(view, "status");
    g_autofree char *membership = nmt_proc_read(view, "cgroup");

    reading->resident = parts & NMT_READ_PRESENT ? nmt_pagemap_present(view, reading->vmas, true)
                                                 : nmt_pagemap_resident(view, reading->vmas, true);
    reading->stacks = parts & NMT_READ_STACKS
                          ? nmt_stacks_find(proc, reading->vmas, reading->resident)
                          : nmt_spans_new();
    /* A first thread that has exited stays in the count, as a zombie. */
    reading->threads = nmt_proc_field(status, "Threads:") -
                       (nmt_proc_field(status, "Pid:") != (uint64_t)proc->pid && status);
    reading->cgroup = nmt_cgroup_read("/sys/fs/cgroup", membership);
    reading->tuned_allocators = parts & NMT_READ_STACKS ? find_tuned_allocators(view) : 0;
    reading->comm = nmt_proc_comm(proc);
    reading->cmdline = nmt_proc_cmdline(proc);
    if (parts & NMT_READ_PATCHES)
        reading->patches = nmt_patches_find(view, reading->vmas);
    reading->patches_read = nmt_clock_now();
    if (parts & (NMT_READ_HEAP | NMT_READ_INHERITANCE))
        reading->inheritance = nmt_inheritance_read(view, reading->vmas, reading->resident);
    if (parts & NMT_READ_HEAP) {
        g_autoptr(GArray) present = nmt_pagemap_present(view, reading->vmas, true);
        struct nmt_memory memory = nmt_memory_open(view);

        reading->heaps = nmt_allocators_read_heaps(
            &(struct nmt_target_memory){nmt_memory_read, &memory, reading->vmas, present, NULL},
            NULL, parts & NMT_READ_BLOCK_COUNTS);
        nmt_memory_close(&memory);
    }
}

struct nmt_reading *nmt_reading_take(const struct nmt_proc *proc, unsigned parts, GError **error)
{
    struct nmt_reading *reading = g_new0(struct nmt_reading, 1);
    NMT_AUTOCLOSE int view = nmt_proc_open_view(proc);
    NMT_AUTOCLOSE int maps = view < 0 ? -1 : openat(view, "maps", O_RDONLY | O_CLOEXEC);

    reading->started = nmt_clock_now();
    if (view < 0 && errno == EMFILE)
        nmt_fail_errno(error, "cannot open it in /proc");
    else if (view < 0)
        nmt_fail(error, ESRCH, "it has exited");
    else
        reading->vmas = nmt_maps_read(view, parts & NMT_READ_ONLY_MAPS ? "maps" : "smaps", error);
    if (reading->vmas && parts & NMT_READ_ONLY_MAPS)
        return reading;
    if (reading->vmas) {
        read_parts(reading, proc, view, parts);
        reading->finished = nmt_clock_now();
        if (!is_being_killed(view) && nmt_reading_is_current(maps))
            return reading;
        nmt_fail(error, ESRCH, "it exited or called exec while it was being read");
    }
    nmt_reading_free(reading);
    return NULL;
}
