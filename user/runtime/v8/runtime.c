/* V8, as in node: its heap gets a category, and its perf map gives JavaScript frames. */
#include "core/generated.h"
#include "core/runtimes.h"
#include "runtime/v8/inlining.h"
#include "runtime/v8/names.h"
#include "runtime/v8/objects.h"
#include "runtime/v8/section.h"
#include "runtime/v8/spaces.h"

extern const struct nmt_runtime nmt_v8_runtime;

/* Part of its API, so a stripped binary that addons can use has it too. */
#define MARK "_ZN2v82V810GetVersionEv"
#define MAX_VERSION_BYTES 64
#define ENOUGH_WATCH (50 * NMT_SECOND)

struct v8 {
    char *version;
    struct nmt_v8_spaces spaces;
};

/* Empty if it does not say. */
static void *read_version(struct nmt_image *image, G_GNUC_UNUSED const void *data)
{
    char text[MAX_VERSION_BYTES] = {0};

    g_autoptr(GArray) objects = nmt_image_objects(image);
    const struct nmt_symbol *pointer =
        nmt_symbols_named(objects, "_ZN2v88internal7Version15version_string_E");
    if (pointer)
        nmt_elf_file_read_constant(image->file,
                                   nmt_elf_file_read_pointer(image->file, pointer->address), text,
                                   sizeof(text) - 1);
    return g_strdup(g_ascii_isdigit(*text) ? text : "");
}

static const char *version_of(struct nmt_image *image)
{
    return nmt_image_derive(image, "v8 version", read_version, NULL, g_free);
}

static bool is_v8(const struct nmt_image *image)
{
    return nmt_symbols_named(image->symbols, MARK);
}

/* Its builtins are compiled like any JavaScript, and then linked in. */
static void prepare(struct nmt_image *image)
{
    if (!is_v8(image))
        return;
    image->keeps_frame_pointers = true;
    version_of(image);
    nmt_v8_types_of(image);
}

static const struct nmt_perf_dialect dialect = {
    .module = NMT_JAVASCRIPT_MODULE,
    .remedy = "start node with " NMT_V8_MAP_FLAGS,
    .parse = nmt_v8_parse_name,
    .is_interpreter = nmt_v8_is_interpreter,
    .is_interpreter_copy = nmt_v8_is_interpreter_copy,
    .find_inlined = nmt_v8_find_inlined,
    .inlining_remedy = "start node with --no-turbo-inlining, and from node 22 --no-maglev-inlining",
    .interpreter_remedy = "start node with --interpreted-frames-native-stack too"};

static struct v8 *v8_of(const struct nmt_process *process)
{
    return nmt_runtime_state(process, &nmt_v8_runtime);
}

static struct v8 *create(const char *version, struct nmt_v8_spaces spaces)
{
    return g_memdup2(&(struct v8){g_strdup(version), spaces}, sizeof(struct v8));
}

static void *detect(struct nmt_process *process, const struct nmt_module *module)
{
    if (!module->image->keeps_frame_pointers || !is_v8(module->image))
        return NULL;
    nmt_generated_begin(process, &dialect, module->image);
    return create(version_of(module->image), nmt_v8_spaces_of(process));
}

static void *inherit(G_GNUC_UNUSED struct nmt_process *child, const void *parent_state)
{
    const struct v8 *parent = parent_state;

    return create(parent->version, parent->spaces);
}

static void free_state(void *state)
{
    g_free(((struct v8 *)state)->version);
    g_free(state);
}

static uint32_t place_mapping(struct nmt_process *process,
                              G_GNUC_UNUSED const struct nmt_event *event, uint32_t site)
{
    return nmt_v8_spaces_place(&v8_of(process)->spaces, process, site);
}

static bool owns_site(const struct nmt_process *process, uint32_t site)
{
    return nmt_v8_spaces_own(&v8_of(process)->spaces, process, site);
}

static void find_spaces(struct nmt_process *process, struct nmt_reading *reading)
{
    nmt_v8_spaces_find(&v8_of(process)->spaces, process, reading);
}

/* A Buffer that is garbage stays in malloc's heap until V8 collects it. */
static void warn_of_short_watch(struct nmt_process_info *info)
{
    const struct nmt_census_moment *moments = (const void *)info->census.moments->data;
    guint count = info->census.moments->len;
    bool has_fallen = false;

    if (!count || moments[count - 1].time >= ENOUGH_WATCH)
        return;
    for (guint i = 1; i < count; i++)
        has_fallen |= nmt_excess(moments[i - 1].bytes, moments[i].bytes) > NMT_V8_LEAST_SWING;
    if (has_fallen)
        nmt_process_info_warn(info,
                              "malloc's heap rises and falls with V8's collections, which can hide "
                              "a leak of Buffers from so short a look; watch it with -d 1m");
    else if (nmt_excess(moments[count - 1].bytes, moments[0].bytes) > NMT_V8_LEAST_SWING)
        nmt_process_info_warn(info, "malloc's heap never fell, so new Buffers in it may be garbage "
                                    "that V8 has yet to collect; -d 1m tells");
}

static void freeze(struct nmt_process *process, G_GNUC_UNUSED const struct nmt_ledger *ledger,
                   struct nmt_process_info *info)
{
    const struct v8 *v8 = v8_of(process);

    nmt_process_add_section(info, NMT_V8_SECTION, v8->version);
    warn_of_short_watch(info);
    if (!v8->spaces.has_found_heap && process->predates_trace)
        nmt_process_info_warn(info,
                              "no heap of V8 %s was found: it has none yet, or is of an unknown "
                              "release, whose heap counts as any other anonymous memory",
                              v8->version);
}

const struct nmt_runtime nmt_v8_runtime = {.prepare = prepare,
                                           .detect = detect,
                                           .inherit = inherit,
                                           .free = free_state,
                                           .place_mapping = place_mapping,
                                           .owns_site = owns_site,
                                           .read = find_spaces,
                                           .freeze = freeze,
                                           .section = NMT_V8_SECTION,
                                           .adviser = &nmt_v8_adviser};
