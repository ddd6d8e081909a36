#include "source/debugfiles/index.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>

#include "base/files.h"

enum worth {
    UNREADABLE,
    STRIPPED,
    HAS_SYMBOLS,
    HAS_DWARF
};

struct entry {
    char *path;
    char *build_id; /* or NULL */
    enum worth worth;
};

struct nmt_debug_index {
    GStrv paths;
    GMutex lock; /* guards the rest */
    GPtrArray *entries;
    GHashTable *by_build_id; /* these two are filled together, and are NULL until then */
    GHashTable *by_name;     /* of the binary that a file seems to be for */
    bool is_cut;
};

static void free_entry(void *data)
{
    struct entry *entry = data;

    g_free(entry->path);
    g_free(entry->build_id);
    g_free(entry);
}

struct nmt_debug_index *nmt_debug_index_new(const char *const *paths)
{
    struct nmt_debug_index *index = g_new0(struct nmt_debug_index, 1);

    index->paths = g_strdupv((char **)paths);
    g_mutex_init(&index->lock);
    index->entries = g_ptr_array_new_with_free_func(free_entry);
    return index;
}

void nmt_debug_index_free(struct nmt_debug_index *index)
{
    g_clear_pointer(&index->by_build_id, g_hash_table_unref);
    g_clear_pointer(&index->by_name, g_hash_table_unref);
    g_ptr_array_unref(index->entries);
    g_strfreev(index->paths);
    g_mutex_clear(&index->lock);
    g_free(index);
}

static enum worth worth_of(const struct nmt_elf_file *file)
{
    if (!file || !elf_nextscn(file->elf, NULL))
        return UNREADABLE;
    if (nmt_elf_file_has_dwarf(file))
        return HAS_DWARF;
    return nmt_elf_file_section(file, ".symtab") || nmt_elf_file_section(file, ".gnu_debugdata")
               ? HAS_SYMBOLS
               : STRIPPED;
}

/* NULL if it is no regular file. */
static struct entry *read_entry(const char *path)
{
    int fd = nmt_file_open_regular(AT_FDCWD, path);
    if (fd < 0)
        return NULL;

    struct nmt_elf_file *file = nmt_elf_file_open(fd, NULL);
    struct entry entry = {g_strdup(path), file ? g_strdup(file->build_id) : NULL, worth_of(file)};

    nmt_elf_file_free(file);
    return g_memdup2(&entry, sizeof(entry));
}

static char *binary_name(const char *path)
{
    char *name = g_path_get_basename(path);
    char *dot = strrchr(name, '.');

    if (dot && g_strv_contains((const char *const[]){".debug", ".dbg", ".sym", NULL}, dot))
        *dot = '\0';
    return name;
}

static bool is_better(const struct entry *entry, const struct entry *other)
{
    return !other || entry->worth > other->worth;
}

/* Takes over the entry. */
static void add(struct nmt_debug_index *index, struct entry *entry)
{
    g_autofree char *name = binary_name(entry->path);

    /* Only its suffix shows that an unreadable file was meant to be a debug file. */
    if (entry->worth == UNREADABLE && g_str_has_suffix(entry->path, name)) {
        free_entry(entry);
        return;
    }
    g_ptr_array_add(index->entries, entry);
    if (entry->build_id &&
        is_better(entry, g_hash_table_lookup(index->by_build_id, entry->build_id)))
        g_hash_table_insert(index->by_build_id, entry->build_id, entry);
    if (is_better(entry, g_hash_table_lookup(index->by_name, name)))
        g_hash_table_insert(index->by_name, g_steal_pointer(&name), entry);
}

/* Links to files are followed. Those to directories are not, as they may lead anywhere. */
static void search(struct nmt_debug_index *index)
{
    FTS *walk = fts_open(index->paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    unsigned count = 0;

    index->by_build_id = g_hash_table_new(g_str_hash, g_str_equal);
    index->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const FTSENT *found; walk && !index->is_cut && (found = fts_read(walk));) {
        struct entry *entry = found->fts_info == FTS_F || found->fts_info == FTS_SL
                                  ? read_entry(found->fts_path)
                                  : NULL;

        if (entry)
            add(index, entry);
        index->is_cut = ++count > NMT_MAX_INDEXED_FILES;
    }
    if (walk)
        fts_close(walk);
}

static bool is_usable(const struct entry *entry, const char *build_id)
{
    return entry && entry->worth >= HAS_SYMBOLS && g_strcmp0(entry->build_id, build_id) == 0;
}

static void refuse(const struct entry *entry, const char *build_id, GError **error)
{
    if (entry->worth == UNREADABLE)
        nmt_fail(error, ENOEXEC, "%s is no whole ELF file of this architecture", entry->path);
    else if (g_strcmp0(entry->build_id, build_id) != 0)
        nmt_fail(error, EINVAL, "%s is from another build, with build id %s", entry->path,
                 entry->build_id ? entry->build_id : "none");
    else
        nmt_fail(error, ENODATA, "%s is stripped too", entry->path);
}

/* A store that is laid out as /usr/lib/debug needs no search. */
static char *in_usual_place(const struct nmt_debug_index *index, const char *build_id,
                            GError **refusal)
{
    char *found = NULL;

    for (char **top = index->paths; *top && !found; top++) {
        g_autofree char *path =
            g_strdup_printf("%s/.build-id/%.2s/%s.debug", *top, build_id, build_id + 2);
        struct entry *entry = read_entry(path);

        if (is_usable(entry, build_id))
            found = g_steal_pointer(&path);
        else if (entry && !*refusal)
            refuse(entry, build_id, refusal);
        g_clear_pointer(&entry, free_entry);
    }
    return found;
}

char *nmt_debug_index_find(struct nmt_debug_index *index, const char *build_id,
                           const char *binary_path, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    char *placed = index->paths ? in_usual_place(index, build_id, &refusal) : NULL;

    if (placed || !index->paths)
        return placed;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&index->lock);
    if (!index->by_build_id)
        search(index);

    g_autofree char *name = g_path_get_basename(binary_path);
    const struct entry *found = g_hash_table_lookup(index->by_build_id, build_id);
    const struct entry *named = g_hash_table_lookup(index->by_name, name);

    if (is_usable(found, build_id))
        return g_strdup(found->path);
    if (refusal)
        g_propagate_error(error, g_steal_pointer(&refusal));
    else if (named || found)
        refuse(named ? named : found, build_id, error);
    else if (index->is_cut)
        nmt_fail(error, E2BIG, "--debug-dir has more than the %d files that are looked at",
                 NMT_MAX_INDEXED_FILES);
    return NULL;
}

/* The directory may well hold the very binary that is running. */
static char *find_for_image(void *index, const char *build_id, const char *binary_path,
                            GError **error)
{
    char *path = nmt_debug_index_find(index, build_id, binary_path, error);

    if (error && g_error_matches(*error, NMT_ERROR, ENODATA))
        g_clear_error(error);
    return path;
}

struct nmt_image_options nmt_debug_index_options(struct nmt_debug_index *index)
{
    return (struct nmt_image_options){.debug_directories = (const char *const *)index->paths,
                                      .finder = {index->paths ? find_for_image : NULL, index}};
}
