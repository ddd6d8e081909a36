#include "source/procfs/census.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/files.h"
#include "heap/allocators.h"
#include "proc/memory.h"
#include "proc/spare.h"
#include "source/bpf/registers.h"
#include "source/procfs/reading.h"

struct live_target {
    struct nmt_census_target target;
    const struct nmt_handle *handle;
    struct nmt_proc *proc;
    uint64_t cpu_time; /* that it had used before the first look */
    struct nmt_memory memory;
    struct nmt_registers *registers;
    struct nmt_reading *reading;
    unsigned looks; /* the later ones are only for lost blocks */
    GArray *threads;
    struct nmt_census_view view;
};

static const struct nmt_census_view *look(struct nmt_census_target *target, GError **error)
{
    struct live_target *live = (struct live_target *)target;

    unsigned parts = NMT_READ_STACKS | NMT_READ_PRESENT |
                     (live->looks++ <= NMT_HEAP_TRIES ? NMT_READ_INHERITANCE : 0);

    nmt_reading_free(live->reading);
    g_clear_pointer(&live->threads, g_array_unref);
    live->reading = nmt_reading_take(live->proc, parts, error);
    if (!live->reading)
        return NULL;
    live->threads = nmt_registers_read(live->registers, live->proc->pid);
    live->view = (struct nmt_census_view){
        {nmt_memory_read, &live->memory, live->reading->vmas, live->reading->resident, NULL},
        live->reading->stacks,
        live->threads,
        live->reading->inheritance};
    return &live->view;
}

static struct nmt_image *open_image(struct nmt_census_target *target, const struct nmt_vma *mapping)
{
    const struct nmt_handle *handle = ((struct live_target *)target)->handle;

    return handle->type->open_image(handle, mapping, NULL);
}

/* 0 if unknown. */
static uint64_t cpu_time_of(const struct nmt_proc *proc)
{
    struct timespec time = {0};
    clockid_t clock;

    if (clock_getcpuclockid(proc->pid, &clock) == 0)
        clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * NMT_SECOND + (uint64_t)time.tv_nsec;
}

/* The clock lags by up to a tick for a thread that is on a core. */
static bool has_run(struct nmt_census_target *target)
{
    const struct live_target *live = (struct live_target *)target;
    g_autoptr(GArray) threads = nmt_registers_read(live->registers, live->proc->pid);

    for (guint i = 0; i < threads->len; i++)
        if (g_array_index(threads, struct nmt_thread_state, i).is_running)
            return true;
    return !threads->len || !live->cpu_time || cpu_time_of(live->proc) != live->cpu_time;
}

struct nmt_census *nmt_procfs_take_census(const struct nmt_handle *handle, struct nmt_proc *proc,
                                          const struct nmt_census_options *options, GError **error)
{
    NMT_AUTOCLOSE int view = nmt_proc_open_view(proc);
    NMT_AUTOCLOSE int maps = openat(view, "maps", O_RDONLY | O_CLOEXEC);
    struct live_target live = {.target = {look, open_image, has_run, nmt_spare_memory()},
                               .handle = handle,
                               .proc = proc,
                               .cpu_time = cpu_time_of(proc),
                               .memory = nmt_memory_open(view),
                               .registers = nmt_registers_new()};
    struct nmt_census *census = NULL;

    if (live.memory.mem < 0)
        nmt_fail(error, nmt_proc_has_exited(proc) ? ESRCH : EACCES, "its memory cannot be opened");
    else
        census = nmt_census_take(&live.target, options, error);
    if (census && !nmt_reading_is_current(maps)) {
        g_clear_pointer(&census, nmt_census_free);
        nmt_fail(error, ESRCH, "it exited or called exec during the census");
    }
    g_clear_pointer(&live.threads, g_array_unref);
    nmt_reading_free(live.reading);
    nmt_registers_free(live.registers);
    nmt_memory_close(&live.memory);
    return census;
}
