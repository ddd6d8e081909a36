#include "proc/family.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "proc/filter.h"
#include "proc/proc.h"

#define FORKED_WITHOUT_EXEC 0x40
#define KERNEL_THREAD 0x200000

/* Of /proc/PID/stat, counted from the first after the name. */
enum stat_field {
    STATE,
    PARENT,
    FLAGS = 6,
    THREADS = 17,
    START_OF_STACK = 25
};

struct nmt_lineage nmt_lineage_read(int directory)
{
    g_autofree char *stat = nmt_proc_read(directory, "stat");
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields =
        g_strsplit(name_end && name_end[1] ? name_end + 2 : "", " ", START_OF_STACK + 2);

    if (g_strv_length(fields) <= START_OF_STACK)
        return (struct nmt_lineage){0};
    uint64_t flags = g_ascii_strtoull(fields[FLAGS], NULL, 10);
    return (struct nmt_lineage){
        (pid_t)g_ascii_strtoll(fields[PARENT], NULL, 10), flags & FORKED_WITHOUT_EXEC,
        !(flags & KERNEL_THREAD) && (*fields[STATE] != 'Z' || !g_str_equal(fields[THREADS], "1")),
        g_ascii_strtoull(fields[START_OF_STACK], NULL, 10)};
}

/* Arrays of pid_t, by parent. Those that match are appended to `matching`, unless that is NULL. */
static GHashTable *scan(const struct nmt_filter *filter, GArray *matching)
{
    GHashTable *children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GDir) listing = g_dir_open("/proc", 0, NULL);

    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        g_autofree char *path = g_build_filename("/proc", name, NULL);
        NMT_AUTOCLOSE int directory = pid ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
        struct nmt_lineage lineage =
            directory < 0 ? (struct nmt_lineage){0} : nmt_lineage_read(directory);
        void *parent = GINT_TO_POINTER(lineage.parent);

        if (!lineage.is_alive || pid == getpid() || lineage.parent == getpid())
            continue;
        if (!g_hash_table_contains(children, parent))
            g_hash_table_insert(children, parent, g_array_new(FALSE, FALSE, sizeof(pid_t)));
        g_array_append_val((GArray *)g_hash_table_lookup(children, parent), pid);
        if (matching && nmt_filter_matches(filter, directory))
            g_array_append_val(matching, pid);
    }
    return children;
}

GArray *nmt_family_list(const GArray *roots, const struct nmt_filter *filter)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GHashTable) children = scan(filter, roots ? NULL : found);

    for (guint i = 0; roots && i < roots->len + found->len; i++) {
        pid_t pid = i < roots->len ? g_array_index(roots, pid_t, i)
                                   : g_array_index(found, pid_t, i - roots->len);
        const GArray *own = g_hash_table_lookup(children, GINT_TO_POINTER(pid));

        if (own)
            g_array_append_vals(found, own->data, own->len);
        g_hash_table_remove(children, GINT_TO_POINTER(pid));
    }
    return found;
}
