#include "source/bpf/calibrate.h"

#include <fcntl.h>
#include <unistd.h>

#include "arch/subjects.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/spans.h"
#include "proc/maps.h"
#include "proc/proc.h"

#define ROUNDS 7
#define CALLS_PER_ROUND 100
/* Here the programs return at once. Doing their work adds this much to a trap (`make bench`). */
#define HANDLER_SHARE 0.55

/* The quickest round is the one that nothing interrupted. */
static double time_calls(void (*subject)(void))
{
    uint64_t best = UINT64_MAX;

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = nmt_clock_now();

        for (int call = 0; call < CALLS_PER_ROUND; call++)
            subject();
        uint64_t elapsed = nmt_clock_now() - start;
        best = MIN(best, elapsed);
    }
    return (double)best / CALLS_PER_ROUND;
}

struct nmt_trap_cost nmt_calibrate_traps(struct nmt_uprobe_programs programs)
{
    const uint64_t subjects[] = {(uintptr_t)nmt_emulated_subject, (uintptr_t)nmt_stepped_subject};
    NMT_AUTOCLOSE int self = open("/proc/self", O_PATH | O_CLOEXEC);
    g_autoptr(GArray) vmas = nmt_maps_read(self, "maps", NULL);
    const struct nmt_vma *code = vmas ? nmt_ranges_find(vmas, subjects[0]) : NULL;
    if (!code)
        return (struct nmt_trap_cost){0};

    NMT_AUTOCLOSE int file = nmt_proc_open_mapped_file(self, code->start, code->end);
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(struct nmt_probe));
    for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++) {
        struct nmt_probe probe = {.offset = subjects[i] - code->start + code->offset,
                                  .cookie.action = NMT_PROBE_CALIBRATE};

        g_array_append_val(probes, probe);
        probe.return_probe = true;
        g_array_append_val(probes, probe);
    }
    struct nmt_uprobes *uprobes = nmt_uprobes_attach(
        programs, file, probes, (struct nmt_probe_scope){getpid(), getpid()}, NULL);
    if (!uprobes)
        return (struct nmt_trap_cost){0};

    /* Each call traps twice, and a return costs about as much as an emulated entry. */
    double bare = time_calls(nmt_emulated_subject) / 2;
    struct nmt_trap_cost cost = {bare * (1 + HANDLER_SHARE),
                                 time_calls(nmt_stepped_subject) - bare * (1 - HANDLER_SHARE)};
    nmt_uprobes_remove(uprobes);
    return cost;
}
