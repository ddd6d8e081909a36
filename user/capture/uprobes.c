#include "capture/uprobes.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "capture/uprobe_multi.h"

#define REMOVER_THREADS 16

struct link {
    struct bpf_link *perf; /* or NULL, for a multi link */
    int multi;
};

struct nmt_uprobes {
    GPtrArray *links;
    bool multi;
};

static void close_link(void *data, G_GNUC_UNUSED void *unused)
{
    struct link *link = data;

    if (link->perf)
        bpf_link__destroy(link->perf);
    else
        close(link->multi);
    g_free(link);
}

static bool keep(struct nmt_uprobes *uprobes, struct link link)
{
    if (!link.perf && link.multi < 0)
        return false;
    g_ptr_array_add(uprobes->links, g_memdup2(&link, sizeof(link)));
    return true;
}

static bool attach_multi(struct nmt_uprobes *uprobes, const struct bpf_program *program,
                         const char *path, const GArray *probes, bool returns, pid_t pid)
{
    g_autofree uint64_t *offsets = g_new(uint64_t, probes->len);
    g_autofree uint64_t *cookies = g_new(uint64_t, probes->len);
    uint32_t count = 0;

    for (guint i = 0; i < probes->len; i++) {
        const struct nmt_probe *probe = &g_array_index(probes, struct nmt_probe, i);

        if (probe->return_probe == returns) {
            offsets[count] = probe->offset;
            cookies[count++] = probe->cookie.bits;
        }
    }
    return !count || keep(uprobes, (struct link){.multi = nmt_uprobe_multi_link(
                                                     bpf_program__fd(program), path, offsets,
                                                     cookies, count, returns, pid)});
}

static bool attach_each(struct nmt_uprobes *uprobes, struct bpf_program *const programs[2],
                        const char *path, const GArray *probes, pid_t thread)
{
    for (guint i = 0; i < probes->len; i++) {
        const struct nmt_probe *probe = &g_array_index(probes, struct nmt_probe, i);
        LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = probe->cookie.bits,
                    .retprobe = probe->return_probe);

        if (!keep(uprobes, (struct link){bpf_program__attach_uprobe_opts(
                                             programs[probe->return_probe], thread, path,
                                             probe->offset, &options),
                                         -1}))
            return false;
    }
    return true;
}

struct nmt_uprobes *nmt_uprobes_attach(struct nmt_uprobe_programs programs, int file,
                                       const GArray *probes, struct nmt_probe_scope scope,
                                       GError **error)
{
    if (!scope.pid || !scope.thread) {
        nmt_fail(error, ESRCH, "it has no thread left");
        return NULL;
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    struct nmt_uprobes *uprobes = g_new(struct nmt_uprobes, 1);
    *uprobes =
        (struct nmt_uprobes){g_ptr_array_new(), programs.multi[0] && scope.thread == scope.pid};

    if (uprobes->multi
            ? attach_multi(uprobes, programs.multi[1], path, probes, true, scope.pid) &&
                  attach_multi(uprobes, programs.multi[0], path, probes, false, scope.pid)
            : attach_each(uprobes, programs.perf, path, probes, scope.thread))
        return uprobes;
    nmt_fail_errno(error, "the kernel refused a uprobe%s",
                   errno == EINVAL ? ", as it does while another tool, such as bcc memleak, has a "
                                     "conflicting one in that file"
                                   : "");
    nmt_uprobes_remove(uprobes, NULL);
    return NULL;
}

bool nmt_uprobes_are_multi(const struct nmt_uprobes *uprobes)
{
    return uprobes->multi;
}

GThreadPool *nmt_uprobes_remover_new(void)
{
    return g_thread_pool_new(close_link, NULL, REMOVER_THREADS, FALSE, NULL);
}

void nmt_uprobes_remove(struct nmt_uprobes *uprobes, GThreadPool *remover)
{
    for (guint i = uprobes->links->len; i-- > 0;) {
        if (remover)
            g_thread_pool_push(remover, uprobes->links->pdata[i], NULL);
        else
            close_link(uprobes->links->pdata[i], NULL);
    }
    g_ptr_array_unref(uprobes->links);
    g_free(uprobes);
}
