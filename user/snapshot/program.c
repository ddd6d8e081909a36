#include "snapshot/program.h"

#include <string.h>

#define DELETED " (deleted)"

/* Without its folder, since two builds of one program seldom share that. NULL if unknown. */
static char *executable_name(const struct nmt_process_info *process)
{
    for (guint i = 0; i < process->regions->len; i++) {
        const struct nmt_region_info *region =
            &g_array_index(process->regions, struct nmt_region_info, i);
        const char *slash = region->path ? strrchr(region->path, '/') : NULL;

        if (region->kind == NMT_MAPPING_ELF && slash && !strstr(slash, ".so"))
            return g_strndup(slash + 1,
                             strlen(slash + 1) -
                                 (g_str_has_suffix(slash, DELETED) ? strlen(DELETED) : 0));
    }
    return NULL;
}

static char *mismatch(const char *old, const char *new)
{
    return g_strdup_printf(
        "these are different programs (%s, then %s), so the changes are not growth", old, new);
}

char *nmt_program_mismatch(const struct nmt_process_info *old, const struct nmt_process_info *new)
{
    g_autofree char *old_name = executable_name(old);
    g_autofree char *new_name = executable_name(new);

    if (old_name && new_name && !g_str_equal(old_name, new_name))
        return mismatch(old_name, new_name);
    /* Scripts share their interpreter, but not their name. One process may just have renamed
     * itself. */
    if (old->pid != new->pid && !g_str_equal(old->comm, new->comm))
        return mismatch(old->comm, new->comm);
    return NULL;
}
