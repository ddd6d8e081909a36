#include "snapshot/staleness.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/units.h"

#define TOLERATED_SHARE 50

static uint64_t gap_row(const struct nmt_process_info *process)
{
    return nmt_process_fixed_usage(process, NMT_CATEGORY_SINCE_READING)->resident;
}

/* A recording that ends between two of its tables has the RSS at death, but not yet the row. */
uint64_t nmt_process_unread_growth(const struct nmt_process_info *process)
{
    return gap_row(process) +
           nmt_excess(process->kernel.rss, process->total.resident + process->repeated);
}

static uint64_t lost(const struct nmt_process_info *process)
{
    return process->kernel.rss ? nmt_excess(process->total.resident, process->kernel.rss) : 0;
}

bool nmt_process_is_stale(const struct nmt_process_info *process)
{
    return process->exited && MAX(nmt_process_unread_growth(process), lost(process)) >
                                  process->kernel.rss / TOLERATED_SHARE;
}

char *nmt_process_stale_notice(const struct nmt_process_info *process)
{
    uint64_t gained = nmt_process_unread_growth(process);

    if (!nmt_process_is_stale(process))
        return NULL;
    if (!process->kernel.known)
        return g_strdup("it died before its memory was read, so all of its RSS is in the row "
                        "Since Last Reading");
    return g_strdup_printf(
        "the resident figures of its rows and sites are old: they were read %.3f s before it died, "
        "and RSS then %s by %s%s",
        nmt_clock_seconds(process->kernel.age), gained ? "rose" : "fell",
        nmt_size_label(MAX(gained, lost(process))).text,
        gap_row(process) ? ", which is the row Since Last Reading" : "");
}
