#include "export/service.h"

#include "base/arithmetic.h"
#include "diagnose/service.h"

#define COMMAND_WIDTH 48

static int compare_unshared(const void *one, const void *other)
{
    return NMT_COMPARE((*(const struct nmt_process_info *const *)other)->kernel.unshared,
                       (*(const struct nmt_process_info *const *)one)->kernel.unshared);
}

static GPtrArray *members_of(const struct nmt_snapshot *snapshot)
{
    GPtrArray *members = g_ptr_array_new();

    for (guint i = 0; i < snapshot->processes->len; i++)
        if (!((const struct nmt_process_info *)snapshot->processes->pdata[i])->exited)
            g_ptr_array_add(members, snapshot->processes->pdata[i]);
    g_ptr_array_sort(members, compare_unshared);
    return members;
}

static struct nmt_kernel_info sum_from(const GPtrArray *members, guint first)
{
    struct nmt_kernel_info sum = {0};

    for (guint i = first; i < members->len; i++) {
        const struct nmt_kernel_info *kernel =
            &((const struct nmt_process_info *)members->pdata[i])->kernel;

        sum.rss += kernel->rss;
        sum.pss += kernel->pss;
        sum.unshared += kernel->unshared;
        sum.swap += kernel->swap;
    }
    return sum;
}

static void put_row(const struct nmt_text *text, const char *pid,
                    const struct nmt_kernel_info *kernel, const char *command)
{
    g_autofree char *brief =
        g_utf8_substring(command, 0, MIN(g_utf8_strlen(command, -1), COMMAND_WIDTH));

    fprintf(text->stream, "%9s %11s %11s %11s  ", pid, nmt_size_label(kernel->rss).text,
            nmt_size_label(kernel->pss).text, nmt_size_label(kernel->unshared).text);
    nmt_text_untrusted(text, brief);
    fputc('\n', text->stream);
}

void nmt_text_service(const struct nmt_text *text, const struct nmt_snapshot *snapshot, guint most)
{
    g_autoptr(GPtrArray) members = members_of(snapshot);
    guint shown = members->len > most ? most - 1 : members->len;
    struct nmt_kernel_info all = sum_from(members, 0);
    struct nmt_kernel_info rest = sum_from(members, shown);
    g_autofree char *others = g_strdup_printf("(%u more)", members->len - shown);

    fprintf(text->stream,
            "The service has %s in %u live process%s, by PSS, which counts a shared page "
            "once:\n%9s %11s %11s %11s  COMMAND\n",
            nmt_size_label(all.pss).text, members->len, members->len == 1 ? "" : "es", "PID", "RSS",
            "PSS", "PRIVATE");
    for (guint i = 0; i < shown; i++) {
        const struct nmt_process_info *process = members->pdata[i];
        g_autofree char *pid = g_strdup_printf("%u", process->pid);

        put_row(text, pid, &process->kernel, *process->cmdline ? process->cmdline : process->comm);
    }
    if (shown < members->len)
        put_row(text, "", &rest, others);
}

json_t *nmt_json_service(const struct nmt_snapshot *snapshot)
{
    g_autoptr(GPtrArray) members = members_of(snapshot);
    struct nmt_kernel_info all = sum_from(members, 0);
    g_autofree char *caveat = nmt_service_caveat(snapshot);

    return json_pack("{so?}", "service",
                     !snapshot->is_service
                         ? NULL
                         : json_pack("{sI sI sI sI sI ss?}", "processes", (json_int_t)members->len,
                                     "rss", all.rss, "pss", all.pss, "private", all.unshared,
                                     "swap", all.swap, "caveat", caveat));
}
