#include "diagnose/own_code.h"

#include <inttypes.h>
#include <string.h>

#include "binary/symbols.h"
#include "classify/rules.h"

#define MOST_HELPERS 3
#define MANAGED_GROUP "Managed Platform"

/* A site is named by its innermost frame of the lowest rank. */
enum rank {
    UNRANKED,
    OWN,
    NAMED_LIBRARY,
    LIBRARY,
    NAMED_PLATFORM,
    PLATFORM,
    ALLOCATION
};

struct nmt_own_code {
    const struct nmt_process_info *process;
    GArray *rule_sets[2]; /* loaded when they are first needed */
    uint8_t *ranks;       /* these two by frame */
    const char **names;
    GStringChunk *strings;
};

nmt_own_code_t *nmt_own_code_new(const struct nmt_process_info *process)
{
    nmt_own_code_t *own = g_new(nmt_own_code_t, 1);

    *own = (nmt_own_code_t){.process = process,
                            .ranks = g_malloc0(process->frames->len + 1),
                            .names = g_new0(const char *, process->frames->len + 1),
                            .strings = g_string_chunk_new(1024)};
    return own;
}

void nmt_own_code_free(nmt_own_code_t *own)
{
    for (size_t i = 0; i < G_N_ELEMENTS(own->rule_sets); i++)
        g_clear_pointer(&own->rule_sets[i], g_array_unref);
    g_string_chunk_free(own->strings);
    g_free(own->names);
    g_free(own->ranks);
    g_free(own);
}

static const struct nmt_frame_info *frame_at(const nmt_own_code_t *own, uint32_t index)
{
    return &g_array_index(own->process->frames, struct nmt_frame_info, index);
}

static const char *name_of(nmt_own_code_t *own, uint32_t index)
{
    const struct nmt_frame_info *frame = frame_at(own, index);
    const struct nmt_module_info *module = nmt_process_module(own->process, frame->module_ref);

    if (!own->names[index]) {
        g_autofree char *name =
            frame->function ? nmt_symbol_bare_name(frame->function)
            : module ? g_strdup_printf("%s+0x%" PRIx64, module->name, frame->address - module->bias)
                     : g_strdup_printf("0x%" PRIx64, frame->address);

        own->names[index] = g_string_chunk_insert_const(own->strings, name);
    }
    return own->names[index];
}

static enum rank rank_of_group(const char *group)
{
    if (g_str_equal(group, "Library"))
        return LIBRARY;
    if (g_str_equal(group, "Platform") || g_str_equal(group, MANAGED_GROUP))
        return PLATFORM;
    return g_str_equal(group, "Allocation") || g_str_equal(group, NMT_WRAPPERS_GROUP) ||
                   g_str_equal(group, nmt_category_names[NMT_CATEGORY_ALLOCATOR])
               ? ALLOCATION
               : UNRANKED;
}

static bool matches(nmt_own_code_t *own, const struct nmt_rule *rule, uint32_t index)
{
    const struct nmt_frame_info *frame = frame_at(own, index);
    const struct nmt_module_info *module = nmt_process_module(own->process, frame->module_ref);
    bool is_managed = module && *module->path == '[';

    /* A script's own function may be called clone or free. */
    if (rule->key == NMT_KEY_FUNCTION)
        return frame->function && is_managed == g_str_equal(rule->category, MANAGED_GROUP) &&
               nmt_rule_matches(rule, name_of(own, index));
    if (rule->key == NMT_KEY_MODULE)
        return module &&
               nmt_rule_matches(rule, strchr(rule->glob, '/') ? module->path : module->name);
    return rule->key == NMT_KEY_PATH && nmt_rule_matches(rule, frame->file);
}

static void load_rules(nmt_own_code_t *own)
{
    GArray *builtin = own->rule_sets[0] = nmt_rules_builtin();

    for (guint i = builtin->len; i-- > 0;)
        if (!rank_of_group(g_array_index(builtin, struct nmt_rule, i).category))
            g_array_remove_index_fast(builtin, i);
    own->rule_sets[1] = nmt_rules_of_own_code();
}

/* A package's command, such as bin/gunicorn, is at the bottom of every stack. */
static bool is_launcher(const struct nmt_frame_info *frame)
{
    const char *slash = frame->file ? strrchr(frame->file, '/') : NULL;

    return slash && g_strcmp0(frame->function, "<module>") == 0 && !strchr(slash, '.') &&
           slash - frame->file >= 3 && g_str_has_prefix(slash - 3, "bin/");
}

static enum rank rank_of(nmt_own_code_t *own, uint32_t index)
{
    const struct nmt_frame_info *frame = frame_at(own, index);
    enum rank rank = frame->is_wrapper                          ? ALLOCATION
                     : frame->module_ref && !is_launcher(frame) ? OWN
                                                                : PLATFORM;

    if (own->ranks[index])
        return own->ranks[index];
    if (!own->rule_sets[0])
        load_rules(own);
    for (size_t set = 0; set < G_N_ELEMENTS(own->rule_sets); set++) {
        for (guint i = 0; rank < ALLOCATION && i < own->rule_sets[set]->len; i++) {
            const struct nmt_rule *rule = &g_array_index(own->rule_sets[set], struct nmt_rule, i);

            if (matches(own, rule, index))
                rank = MAX(rank, rank_of_group(rule->category));
        }
    }
    return own->ranks[index] = rank - (frame->function && (rank == LIBRARY || rank == PLATFORM));
}

/* A stripped binary may still name what it exports, and its helpers go by that caller. */
static bool is_unnamed_helper(nmt_own_code_t *own, const struct nmt_site_info *site, uint32_t depth)
{
    for (uint32_t outer = depth; outer < MIN(site->frame_count, depth + MOST_HELPERS + 1);
         outer++) {
        uint32_t index = nmt_site_frame_index(own->process, site, outer);

        if (frame_at(own, index)->function)
            return outer > depth && (rank_of(own, index) == ALLOCATION ||
                                     frame_at(own, index)->module_ref ==
                                         nmt_site_frame(own->process, site, depth)->module_ref);
    }
    return false;
}

static struct nmt_own_frame describe(nmt_own_code_t *own, const struct nmt_site_info *site,
                                     uint32_t depth)
{
    uint32_t index = nmt_site_frame_index(own->process, site, depth);
    uint32_t inner = nmt_site_frame_index(own->process, site, depth ? depth - 1 : 0);
    enum rank callee = depth && site->kind != NMT_SITE_TASKS ? rank_of(own, inner) : UNRANKED;

    return (struct nmt_own_frame){name_of(own, index),
                                  frame_at(own, index)->file,
                                  frame_at(own, index)->line,
                                  depth,
                                  callee == NAMED_LIBRARY || callee == OWN ? name_of(own, inner)
                                                                           : NULL,
                                  rank_of(own, index) == OWN};
}

struct nmt_own_frame nmt_own_frame_of(nmt_own_code_t *own, const struct nmt_site_info *site)
{
    const struct nmt_process_info *process = own->process;
    enum rank least = ALLOCATION;
    uint32_t best = 0;

    if (!site || !site->frame_count)
        return (struct nmt_own_frame){0};
    /* Tasks go by who started them, unless only the place where they wait is the user's. */
    if (site->kind == NMT_SITE_TASKS) {
        best = nmt_site_starter_depth(process, site);
        least = MIN(rank_of(own, nmt_site_frame_index(process, site, best)), NAMED_LIBRARY);
    }
    for (uint32_t depth = 0; depth < site->frame_count && least > OWN; depth++) {
        enum rank rank = rank_of(own, nmt_site_frame_index(process, site, depth));

        if (rank < least && !is_unnamed_helper(own, site, depth)) {
            least = rank;
            best = depth;
        }
    }
    return describe(own, site, best);
}

struct nmt_own_frame nmt_own_frame_at(nmt_own_code_t *own, const struct nmt_site_info *site,
                                      uint32_t depth)
{
    uint32_t index = nmt_site_frame_index(own->process, site, depth);

    return frame_at(own, index)->function && rank_of(own, index) == OWN ? describe(own, site, depth)
                                                                        : (struct nmt_own_frame){0};
}

char *nmt_own_frame_label(const char *function, const char *file, uint32_t line)
{
    g_autofree char *name = file && line ? g_path_get_basename(file) : NULL;

    return name ? g_strdup_printf("%s (%s:%u)", function, name, line) : g_strdup(function);
}

static const char *function_of(void *own, const struct nmt_site_info *site)
{
    const char *function = nmt_own_frame_of(own, site).function;

    return function ? function : "(unknown function)";
}

GArray *nmt_own_code_groups(nmt_own_code_t *own, enum nmt_grouping grouping)
{
    return grouping == NMT_BY_FUNCTION ? nmt_view_named_sites(own->process, function_of, own)
                                       : nmt_view_groups(own->process, grouping);
}
