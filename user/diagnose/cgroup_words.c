#include "diagnose/cgroup_words.h"

#include <inttypes.h>

#include "base/container.h"
#include "diagnose/cause_words.h"

#define MINUTE 60.0
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define FARTHEST_OUTLOOK (30 * DAY)

/* For the rows that have no holder. */
static const struct {
    const char *what;
    const char *advice;
} rows[NMT_CHARGE_KIND_COUNT] = {
    [NMT_CHARGE_SHARED] = {"shared memory or tmpfs files that could not be named",
                           "Look for System V segments that nobody has attached, with 'ipcs -m', "
                           "and for files that it wrote to another container's tmpfs."},
    [NMT_CHARGE_CACHE] = {"page cache, which the kernel can take back",
                          "This is no leak, and brings no OOM kill. Alert on the usage less what "
                          "can be taken back."},
    [NMT_CHARGE_DIRTY] = {"page cache that the kernel can take back once it is written",
                          "If it stays high, files are written faster than the disk takes them."},
    [NMT_CHARGE_KERNEL_CACHE] = {"cached file names and inodes, most of which the kernel can take "
                                 "back",
                                 "It comes from making or looking up many files, even missing "
                                 "ones. Only those of open or tmpfs files must stay."},
    [NMT_CHARGE_SOCKETS] = {"socket buffers that no descriptor holds",
                            "Look for connections that were never accepted, or were closed with "
                            "data unsent, with 'ss -tm'."},
    [NMT_CHARGE_PAGE_TABLES] = {"page tables",
                                "Each process has its own, even for shared memory. Use huge pages, "
                                "fewer processes or fewer scattered mappings."},
    [NMT_CHARGE_KERNEL_STACKS] = {"the kernel's stacks for its threads", "Use fewer threads."},
    [NMT_CHARGE_KERNEL] = {"other kernel memory",
                           "Look for descriptors that are never closed, unread pipes, epoll or "
                           "inotify watches, mappings and BPF maps."}};

char *nmt_charge_contents(const struct nmt_charge *charge)
{
    const char *noun = charge->kind == NMT_CHARGE_MEMFD   ? "memfd"
                       : charge->kind == NMT_CHARGE_TMPFS ? "tmpfs file"
                                                          : "shared segment";

    if (!charge->count)
        return g_strdup(charge->name);
    if (nmt_charge_is_of_sockets(charge)) {
        GString *text = g_string_new(NULL);

        g_string_printf(text, "%" PRIu64 " %s", charge->count, charge->name);
        return g_string_free(g_string_truncate(text, text->len - (charge->count == 1)), FALSE);
    }
    return g_strdup_printf("%" PRIu64 " %s%s%s %s", charge->count,
                           charge->kind == NMT_CHARGE_MEMFD && !charge->is_mapped ? "unmapped "
                                                                                  : "",
                           noun, charge->count == 1 ? "" : "s",
                           g_str_equal(charge->name, "/dev/zero") ? "(anonymous)" : charge->name);
}

char *nmt_cgroup_cause_contents(const struct nmt_cause *cause)
{
    struct nmt_charge sum = *cause->charge;

    sum.count = cause->count;
    return nmt_charge_contents(&sum);
}

char *nmt_charge_holder(const struct nmt_charge *charge)
{
    return charge->pid
               ? g_strdup_printf("process %u (%s)", charge->pid, charge->comm ? charge->comm : "")
               : NULL;
}

static char *advise_on_sockets(const struct nmt_charge *charge)
{
    g_autofree char *example =
        charge->largest ? g_strdup_printf(" The fullest is %s.", charge->largest) : NULL;
    const char *advice =
        charge->unread > charge->bytes / 2
            ? "Read these sockets, or close them."
            : "Their peers are not reading. Close such connections after a timeout, or bound "
              "each with SO_SNDBUF.";

    return g_strconcat(advice, example, NULL);
}

static const char *advise_on_files(const struct nmt_charge *charge)
{
    if (charge->kind == NMT_CHARGE_MEMFD)
        return "Close each memfd when it is done with. Unmapping one does not free it.";
    if (charge->kind == NMT_CHARGE_SHARED)
        return "Its pages stay until nobody maps it. Shrink it, or free them with MADV_REMOVE.";
    if (g_str_has_suffix(charge->name, " (deleted)"))
        return "A deleted file keeps its memory until it is closed. Close it.";
    return "Files in a tmpfs are memory, and outlive the process. Delete them, or keep them on a "
           "disk.";
}

static void describe_holding(GString *text, const struct nmt_cause *cause, const char *place)
{
    const struct nmt_charge *charge = cause->charge;
    g_autofree char *contents = nmt_cgroup_cause_contents(cause);
    g_autofree char *holder =
        cause->pids ? g_strdup_printf("%s, with %u like it,", cause->holder, cause->pids->len - 1)
                    : g_strdup(cause->holder);
    struct nmt_label size = nmt_size_label(cause->bytes);

    if (!cause->holder)
        g_string_printf(text, "%s is charged, as inferred, for %s in %s, which nobody has open",
                        place, size.text, contents);
    else if (nmt_charge_is_of_sockets(charge))
        g_string_printf(text, "%s %s %s in the buffers of %s, %s", holder,
                        cause->process->exited ? "held" : "holds", size.text, contents,
                        charge->unread > charge->bytes / 2
                            ? "most of which it has not read"
                            : "most of which its peers have not read");
    else
        g_string_printf(text, "%s %s %s in %s", holder, cause->process->exited ? "held" : "holds",
                        size.text, contents);
}

void nmt_cgroup_cause_put_in_words(struct nmt_cause *cause)
{
    const struct nmt_charge *charge = cause->charge;
    g_autofree char *place = nmt_container_label(cause->cgroup->path);
    GString *text = g_string_new(NULL);

    cause->type = g_strdup(charge->name);
    cause->holder = nmt_charge_holder(charge);
    if (charge->count || !rows[charge->kind].what) {
        describe_holding(text, cause, place);
        cause->advice = nmt_charge_is_of_sockets(charge) ? advise_on_sockets(charge)
                                                         : g_strdup(advise_on_files(charge));
    } else {
        g_string_printf(text, "%s is charged for %s of %s", place,
                        nmt_size_label(cause->bytes).text, rows[charge->kind].what);
        cause->advice = g_strdup(rows[charge->kind].advice);
    }
    if (charge->is_mapped)
        g_string_append(text, ", beyond what RSS has of it");
    if (cause->is_growing)
        g_string_append_printf(text, ", and that %s by %s",
                               cause->process->exited ? "grew" : "grows",
                               nmt_rate_label(cause->growth).text);
    text->str[0] = g_ascii_toupper(text->str[0]);
    cause->text = g_string_free(g_string_append_c(text, '.'), FALSE);
}

char *nmt_cgroup_outlook(const struct nmt_cgroup_info *cgroup)
{
    double seconds = nmt_cgroup_seconds_left(cgroup);
    g_autofree char *place = nmt_container_label(cgroup->path);
    double unit = seconds < 2 * MINUTE ? 1
                  : seconds < 2 * HOUR ? MINUTE
                  : seconds < 2 * DAY  ? HOUR
                                       : DAY;

    if (seconds < 0 || seconds > FARTHEST_OUTLOOK)
        return NULL;
    return g_strdup_printf("At this rate, %s reaches its limit of %s in about %.0f %s.", place,
                           nmt_size_label(cgroup->limit).text, seconds / unit,
                           unit == 1        ? "s"
                           : unit == MINUTE ? "minutes"
                           : unit == HOUR   ? "hours"
                                            : "days");
}

char *nmt_cgroup_neighbours(const struct nmt_cgroup_info *cgroup)
{
    if (!cgroup->others || !cgroup->is_filling || !cgroup->path)
        return NULL;
    return g_strdup_printf(
        "It is growing. 'nmtrace explain --cgroup %s' takes in its other processes.", cgroup->path);
}

char *nmt_cgroups_outlook(const struct nmt_snapshot *snapshot)
{
    const struct nmt_cgroup_info *first = NULL;
    bool has_live = !snapshot->processes->len;

    for (guint i = 0; i < snapshot->processes->len; i++)
        has_live |= !((const struct nmt_process_info *)snapshot->processes->pdata[i])->exited;
    for (guint i = 0; has_live && i < snapshot->cgroups->len; i++) {
        const struct nmt_cgroup_info *cgroup = nmt_cgroup_at(snapshot->cgroups, i);
        double seconds = nmt_cgroup_seconds_left(cgroup);

        if (seconds >= 0 && (!first || seconds < nmt_cgroup_seconds_left(first)))
            first = cgroup;
    }
    return first ? nmt_cgroup_outlook(first) : NULL;
}
