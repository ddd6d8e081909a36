#include "binary/debug_search.h"

#include <fcntl.h>
#include <string.h>

#include "base/files.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"
#define MAX_TRAILING_NAMES 16

/* After a plain chroot, the kernel gives the target's paths as the tracer sees them. */
static const char *within_root(const char *path, int root)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", root);
    g_autofree char *prefix = g_file_read_link(link, NULL);

    return prefix && g_str_has_prefix(path, prefix) && path[strlen(prefix)] == '/'
               ? path + strlen(prefix)
               : path;
}

struct nmt_debug_search *nmt_debug_search_new(const char *path, const char *build_id, int root,
                                              const char *const *directories)
{
    struct nmt_debug_search *search = g_new(struct nmt_debug_search, 1);

    *search = (struct nmt_debug_search){.root = root < 0 ? -1 : fcntl(root, F_DUPFD_CLOEXEC, 0),
                                        .has_root = root >= 0,
                                        .path = g_strdup(root < 0 ? path : within_root(path, root)),
                                        .build_id = g_strdup(build_id),
                                        .directories = g_strdupv((char **)directories)};
    return search;
}

void nmt_debug_search_free(struct nmt_debug_search *search)
{
    nmt_fd_close(&search->root);
    g_free(search->path);
    g_free(search->build_id);
    g_strfreev(search->directories);
    g_free(search->debug_file.path);
    g_free(search->found_separate);
    g_free(search->found_shared);
    g_free(search);
}

static void clear_place(void *place)
{
    g_free(((struct nmt_debug_place *)place)->path);
}

static GArray *new_places(void)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(struct nmt_debug_place));

    g_array_set_clear_func(places, clear_place);
    return places;
}

/* Takes over `path`. */
static void add(GArray *places, char *path, bool is_on_host)
{
    g_array_append_vals(places, &(struct nmt_debug_place){path, is_on_host}, 1);
}

static void add_below(GArray *places, const struct nmt_debug_place *directory, const char *path)
{
    g_autofree char *confined = g_canonicalize_filename(path, "/");

    add(places, g_build_filename(directory->path, confined, NULL), directory->is_on_host);
}

static void add_in_each(GArray *places, const GArray *directories, const char *path)
{
    for (guint i = 0; i < directories->len; i++)
        add_below(places, &g_array_index(directories, struct nmt_debug_place, i), path);
}

/* A tree that was moved keeps the ends of its paths: a/b/c may now be b/c, or c. */
static void add_endings(GArray *places, const GArray *directories, const char *path)
{
    g_autofree char *confined = g_canonicalize_filename(path, "/");
    unsigned names = 0;

    for (const char *at = confined + strlen(confined); at > confined && names < MAX_TRAILING_NAMES;)
        if (*--at == '/') {
            add_in_each(places, directories, at);
            names++;
        }
}

static GArray *debug_directories(const struct nmt_debug_search *search)
{
    GArray *directories = new_places();

    for (char **directory = search->directories; directory && *directory; directory++)
        add(directories, g_strdup(*directory), true);
    if (search->has_root)
        add(directories, g_strdup(SYSTEM_DIRECTORY), false);
    add(directories, g_strdup(SYSTEM_DIRECTORY), true);
    return directories;
}

/* Those, and the directories of the binary and of its debug file. */
static GArray *all_directories(const struct nmt_debug_search *search)
{
    GArray *directories = debug_directories(search);

    add(directories, g_path_get_dirname(search->path), false);
    if (search->debug_file.path)
        add(directories, g_path_get_dirname(search->debug_file.path),
            search->debug_file.is_on_host);
    return directories;
}

static void add_by_build_id(GArray *places, const GArray *directories, const char *build_id,
                            const char *extension)
{
    if (!build_id)
        return;
    g_autofree char *path =
        g_strdup_printf(".build-id/%.2s/%s.%s", build_id, build_id + 2, extension);
    add_in_each(places, directories, path);
}

GArray *nmt_debug_search_separate(const struct nmt_debug_search *search, const char *link)
{
    g_autoptr(GArray) directories = debug_directories(search);
    g_autofree char *directory = g_path_get_dirname(search->path);
    GArray *places = new_places();

    add_by_build_id(places, directories, search->build_id, "debug");
    if (search->found_separate)
        add(places, g_strdup(search->found_separate), true);
    if (!link)
        return places;

    g_autofree char *name = g_path_get_basename(link);
    g_autofree char *beside = g_build_filename(directory, name, NULL);
    for (int on_host = !search->has_root; on_host < 2; on_host++) {
        add(places, g_strdup(beside), on_host);
        add(places, g_build_filename(directory, ".debug", name, NULL), on_host);
    }
    add_in_each(places, directories, beside);
    add_in_each(places, directories, name);
    return places;
}

GArray *nmt_debug_search_shared(const struct nmt_debug_search *search, const char *build_id,
                                const char *path)
{
    g_autoptr(GArray) directories = all_directories(search);
    g_autofree char *directory =
        g_path_get_dirname(search->debug_file.path ? search->debug_file.path : search->path);
    GArray *places = new_places();

    if (search->found_shared)
        add(places, g_strdup(search->found_shared), true);
    add_by_build_id(places, directories, build_id, "debug");
    add(places, *path == '/' ? g_strdup(path) : g_build_filename(directory, path, NULL), false);
    add_endings(places, directories, path);
    return places;
}

GArray *nmt_debug_search_packages(const struct nmt_debug_search *search)
{
    g_autoptr(GArray) directories = all_directories(search);
    g_autofree char *package = g_strconcat(search->path, ".dwp", NULL);
    const char *debug_path = search->debug_file.path ? search->debug_file.path : search->path;
    bool is_on_host = search->debug_file.is_on_host;
    GArray *places = new_places();

    add_endings(places, directories, package);
    add_by_build_id(places, directories, search->build_id, "dwp");
    add(places, g_strconcat(debug_path, ".dwp", NULL), is_on_host);
    if (g_str_has_suffix(debug_path, ".debug"))
        add(places,
            g_strdup_printf("%.*s.dwp", (int)(strlen(debug_path) - strlen(".debug")), debug_path),
            is_on_host);
    return places;
}

GArray *nmt_debug_search_split(const struct nmt_debug_search *search, const char *path)
{
    g_autoptr(GArray) directories = all_directories(search);
    GArray *places = new_places();

    if (*path == '/')
        add(places, g_strdup(path), false);
    add_endings(places, directories, path);
    return places;
}

int nmt_debug_search_open(const struct nmt_debug_search *search,
                          const struct nmt_debug_place *place)
{
    return search->has_root && !place->is_on_host ? nmt_file_open_in_root(search->root, place->path)
                                                  : nmt_file_open_regular(AT_FDCWD, place->path);
}
