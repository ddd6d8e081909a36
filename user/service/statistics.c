#include "service/statistics.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / G_USEC_PER_SEC;
}

static json_int_t count_descriptors(void)
{
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
    json_int_t count = 0;

    while (listing && g_dir_read_name(listing))
        count++;
    return count;
}

json_t *nmt_statistics(struct nmt_tracer *tracer, const struct nmt_trace_options *options)
{
    struct nmt_tracer_status status = nmt_tracer_status(tracer);
    g_autofree char *own = nmt_proc_read(AT_FDCWD, "/proc/self/status");
    struct rusage usage = {0};

    getrusage(RUSAGE_SELF, &usage);
    return json_pack(
        "{ss si sf s{sI sI sI sI sI} s{sf sf} sI s{sI sI} s{sI sI si} s{sI sI sI} s{sI sI sI} sI}",
        "format", "nmtrace-statistics", "tracer", getpid(), "duration",
        nmt_clock_seconds(status.elapsed), "memory", "resident",
        nmt_proc_field(own, "VmRSS:") * NMT_KIB, "peak_resident",
        nmt_proc_field(own, "VmHWM:") * NMT_KIB, "anonymous",
        nmt_proc_field(own, "RssAnon:") * NMT_KIB, "ring", options->ring_bytes, "descriptors",
        count_descriptors(), "cpu", "user", seconds(usage.ru_utime), "system",
        seconds(usage.ru_stime), "events", status.events, "lost", "events", status.lost_events,
        "stacks", status.lost_stacks, "processes", "live", status.processes, "exited_kept",
        status.exited_kept, "limit", NMT_MAX_PROCESSES, "blocks", "count", status.blocks, "fullest",
        status.most_blocks, "limit", options->max_blocks, "stacks", "count", status.stacks,
        "fullest", status.most_stacks, "limit", options->max_sites, "page_samples",
        status.page_samples);
}
