#include "source/bpf/uprobes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/stat.h>

#include "source/bpf/uprobe_multi.h"

struct nmt_uprobes {
    struct nmt_links *links;
    GArray *ids;
    bool multi;
    bool has_return_probes;
};

static bool keep(struct nmt_uprobes *uprobes, struct nmt_link link)
{
    guint id = nmt_links_add(uprobes->links, link);

    if (id)
        g_array_append_val(uprobes->ids, id);
    return id;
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
    if (!count || !nmt_links_expect(uprobes->links, uprobes->has_return_probes))
        return true;
    int link = nmt_uprobe_multi_link(bpf_program__fd(program), path, offsets, cookies, count,
                                     returns, pid);
    return keep(uprobes, (struct nmt_link){NULL, link, uprobes->has_return_probes});
}

static bool attach_each(struct nmt_uprobes *uprobes, struct bpf_program *const programs[2],
                        const char *path, const GArray *probes, pid_t thread)
{
    for (guint i = 0; i < probes->len; i++) {
        const struct nmt_probe *probe = &g_array_index(probes, struct nmt_probe, i);
        LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = probe->cookie.bits,
                    .retprobe = probe->return_probe);

        if (!nmt_links_expect(uprobes->links, uprobes->has_return_probes))
            break;
        struct bpf_link *link = bpf_program__attach_uprobe_opts(
            programs[probe->return_probe], thread, path, probe->offset, &options);
        if (!keep(uprobes, (struct nmt_link){link, -1, uprobes->has_return_probes}))
            return false;
    }
    return true;
}

/*
 * Their entry links count too. While one keeps the breakpoint in a process, another tracer's return
 * probe on that instruction applies there.
 */
static bool any_return_probe(const GArray *probes)
{
    for (guint i = 0; i < probes->len; i++)
        if (g_array_index(probes, struct nmt_probe, i).return_probe)
            return true;
    return false;
}

/* Lets BPF tell when a process replaces this code. The span only grows, as plans may differ. */
static void publish_span(int probed_files, int file, const GArray *probes)
{
    struct nmt_probed_span span = {UINT64_MAX, 0};
    struct stat status = {0};

    fstat(file, &status);
    struct nmt_probed_file_key key = {status.st_ino, (uint64_t)status.st_size};
    bpf_map_lookup_elem(probed_files, &key, &span);
    for (guint i = 0; i < probes->len; i++) {
        span.first = MIN(span.first, g_array_index(probes, struct nmt_probe, i).offset);
        span.last = MAX(span.last, g_array_index(probes, struct nmt_probe, i).offset);
    }
    bpf_map_update_elem(probed_files, &key, &span, BPF_ANY);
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
    *uprobes = (struct nmt_uprobes){programs.links, g_array_new(FALSE, FALSE, sizeof(guint)),
                                    programs.multi[0] && scope.thread == scope.pid,
                                    any_return_probe(probes)};

    publish_span(programs.probed_files, file, probes);
    if (uprobes->multi
            ? attach_multi(uprobes, programs.multi[1], path, probes, true, scope.pid) &&
                  attach_multi(uprobes, programs.multi[0], path, probes, false, scope.pid)
            : attach_each(uprobes, programs.perf, path, probes, scope.thread))
        return uprobes;
    nmt_fail_errno(error, "the kernel refused a uprobe%s",
                   errno == EINVAL ? ", as it does while another tool, such as bcc memleak, has a "
                                     "conflicting one in that file"
                                   : "");
    nmt_uprobes_remove(uprobes);
    return NULL;
}

bool nmt_uprobes_are_multi(const struct nmt_uprobes *uprobes)
{
    return uprobes->multi;
}

void nmt_uprobes_remove(struct nmt_uprobes *uprobes)
{
    for (guint i = uprobes->ids->len; i-- > 0;)
        nmt_links_close(uprobes->links, g_array_index(uprobes->ids, guint, i));
    g_array_unref(uprobes->ids);
    g_free(uprobes);
}
