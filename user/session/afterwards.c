#include "session/afterwards.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "core/renaming.h"
#include "source/debugfiles/debuginfod.h"
#include "source/debugfiles/index.h"

#define MAX_MISSES_TOLD 5
#define MAX_BUILD_ID_DIGITS 128

/* One build, in any number of processes. */
struct binary {
    const struct nmt_module_info *module;
    struct nmt_lack lack;
    struct nmt_image *image; /* or NULL */
};

struct namer {
    const struct nmt_debug_sources *sources;
    nmt_teller *tell;
    struct nmt_debug_index *index;
    struct nmt_debuginfod client; /* its URLs are NULL once it is of no more use */
    GHashTable *binaries;         /* by key_of */
    unsigned misses;
};

bool nmt_debug_sources_add_directory(struct nmt_debug_sources *sources, const char *path,
                                     GError **error)
{
    guint count = sources->directories ? g_strv_length(sources->directories) : 0;

    if (access(path, R_OK) != 0)
        return nmt_fail_errno(error, "cannot read '%s'", path);
    sources->directories = g_renew(char *, sources->directories, count + 2);
    sources->directories[count] = g_strdup(path);
    sources->directories[count + 1] = NULL;
    return true;
}

bool nmt_debug_sources_add_urls(struct nmt_debug_sources *sources, const char *text, GError **error)
{
    g_autofree char *earlier = g_steal_pointer(&sources->urls);
    g_autofree char *urls = nmt_debuginfod_parse_urls(text, error);

    sources->urls = urls ? g_strjoin(" ", urls, earlier, NULL) : NULL;
    return sources->urls;
}

void nmt_debug_sources_clear(struct nmt_debug_sources *sources)
{
    g_clear_pointer(&sources->directories, g_strfreev);
    g_clear_pointer(&sources->urls, g_free);
}

G_GNUC_PRINTF(3, 4)
static void tell(const struct namer *namer, bool is_warning, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    namer->tell(text, is_warning);
}

/* It comes from the file, and goes into paths and to a server. */
static bool has_build_id(const struct nmt_module_info *module)
{
    size_t length = module->build_id ? strspn(module->build_id, "0123456789abcdef") : 0;

    return length >= 4 && length <= MAX_BUILD_ID_DIGITS && length % 2 == 0 &&
           !module->build_id[length];
}

static const char *key_of(const struct nmt_module_info *module)
{
    return has_build_id(module) ? module->build_id : module->path;
}

static void free_binary(void *binary)
{
    nmt_image_unref(((struct binary *)binary)->image);
    g_free(binary);
}

static void note_lacks(const struct namer *namer, const struct nmt_process_info *process)
{
    g_autofree struct nmt_lack *lacks = nmt_renaming_lacks(process);

    for (uint32_t i = 0; i < process->modules->len; i++) {
        const struct nmt_module_info *module = nmt_process_module(process, i + 1);
        struct binary *binary = g_hash_table_lookup(namer->binaries, key_of(module));

        if (*module->path == '[' || (!lacks[i].lines && !lacks[i].holders))
            continue;
        if (!binary) {
            binary = g_memdup2(&(struct binary){.module = module}, sizeof(*binary));
            g_hash_table_insert(namer->binaries, (char *)key_of(module), binary);
        }
        binary->lack.functions += lacks[i].functions;
        binary->lack.holders += lacks[i].holders;
    }
}

static char *fetch(struct namer *namer, const char *build_id, GError **error)
{
    g_autoptr(GError) failure = NULL;
    char *path =
        namer->client.urls ? nmt_debuginfod_fetch(&namer->client, build_id, &failure) : NULL;

    if (failure && failure->code == EBADMSG) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&failure));
    } else if (failure && failure->code != ENOENT) {
        tell(namer, true, "%s. Nothing more is asked of it.", failure->message);
        namer->client.urls = NULL;
    }
    return path;
}

/* With a file that it finds there may still be an error, of one that was refused before it. */
static char *find(void *data, const char *build_id, const char *binary_path, GError **error)
{
    struct namer *namer = data;
    char *path = nmt_debug_index_find(namer->index, build_id, binary_path, error);

    return path ? path : fetch(namer, build_id, error);
}

static struct nmt_image *open_image(struct namer *namer, const struct nmt_module_info *module,
                                    GError **error)
{
    g_autofree char *path = find(namer, module->build_id, module->path, error);
    if (!path)
        return NULL;

    struct nmt_image_options options = {.debug_directories =
                                            (const char *const *)namer->sources->directories,
                                        .finder = {find, namer}};

    g_clear_error(error);
    return nmt_image_open_with(nmt_file_open_regular(AT_FDCWD, path), path, -1, &options, error);
}

static void look_for(struct namer *namer, struct binary *binary)
{
    const struct nmt_module_info *module = binary->module;
    g_autoptr(GError) refusal = NULL;

    binary->image = has_build_id(module) ? open_image(namer, module, &refusal) : NULL;
    if (binary->image)
        tell(namer, false, "naming %s from %s", module->name, binary->image->path);
    else if (refusal)
        tell(namer, true, "%s, with build id %s, is not named: %s", module->name, module->build_id,
             refusal->message);
    else if ((!binary->lack.functions && !binary->lack.holders) ||
             ++namer->misses > MAX_MISSES_TOLD)
        return;
    else if (has_build_id(module))
        tell(namer, true, "no debug file was found for %s, which has build id %s", module->name,
             module->build_id);
    else
        tell(namer, true,
             "%s has no build id, so it cannot be named afterwards; link it with "
             "--build-id",
             module->name);
}

/* If the time runs out, it should be on those that lack only lines. */
static int compare_lacks(const void *one, const void *other)
{
    const struct binary *a = one;
    const struct binary *b = other;
    int order =
        NMT_COMPARE(b->lack.functions + b->lack.holders, a->lack.functions + a->lack.holders);

    return order ? order : strcmp(key_of(a->module), key_of(b->module));
}

static bool has_build(const struct nmt_snapshot *snapshot, const char *build_id)
{
    for (guint i = 0; build_id && i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];

        for (uint32_t ref = 1; ref <= process->modules->len; ref++)
            if (g_strcmp0(nmt_process_module(process, ref)->build_id, build_id) == 0)
                return true;
    }
    return false;
}

/* One that was given by itself was meant for some binary, whatever its name. */
static void refuse_if_stray(const struct namer *namer, const struct nmt_snapshot *snapshot,
                            const char *path)
{
    int fd = nmt_file_open_regular(AT_FDCWD, path);
    g_autoptr(GError) error = NULL;
    struct nmt_elf_file *file = fd < 0 ? NULL : nmt_elf_file_open(fd, &error);

    if (error)
        tell(namer, true, "%s is not used: %s", path, error->message);
    else if (file && !has_build(snapshot, file->build_id))
        tell(namer, true,
             "%s is from another build than any binary of the snapshot, with build id %s", path,
             file->build_id ? file->build_id : "none");
    nmt_elf_file_free(file);
}

static void name_process(const struct namer *namer, struct nmt_process_info *process)
{
    g_autofree struct nmt_image **images = g_new0(struct nmt_image *, process->modules->len + 1);

    for (uint32_t i = 0; i < process->modules->len; i++) {
        const struct nmt_module_info *module = nmt_process_module(process, i + 1);
        const struct binary *binary = g_hash_table_lookup(namer->binaries, key_of(module));

        images[i] = binary && has_build_id(module) ? binary->image : NULL;
    }
    nmt_renaming_apply(process, images);
}

void nmt_afterwards_name(struct nmt_snapshot *snapshot, const struct nmt_debug_sources *sources,
                         nmt_teller *teller)
{
    if (!sources->directories && !sources->urls)
        return;
    g_autoptr(GHashTable) binaries =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_binary);
    struct namer namer = {sources,
                          teller,
                          nmt_debug_index_new((const char *const *)sources->directories),
                          {sources->urls, sources->patience},
                          binaries,
                          0};

    for (guint i = 0; i < snapshot->processes->len; i++)
        note_lacks(&namer, snapshot->processes->pdata[i]);
    g_autoptr(GList) wanted = g_list_sort(g_hash_table_get_values(binaries), compare_lacks);
    for (const GList *next = wanted; next; next = next->next)
        look_for(&namer, next->data);
    for (char **path = sources->directories; path && *path; path++)
        refuse_if_stray(&namer, snapshot, *path);
    if (namer.misses > MAX_MISSES_TOLD)
        tell(&namer, true, "%u more binaries stay unnamed", namer.misses - MAX_MISSES_TOLD);
    for (guint i = 0; i < snapshot->processes->len; i++)
        name_process(&namer, snapshot->processes->pdata[i]);
    nmt_debug_index_free(namer.index);
}
