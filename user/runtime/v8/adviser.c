#include <string.h>

#include "runtime/v8/section.h"

/* A healthy service piles up about this much between two collections. */
#define LEAST_GAIN (2.0 * NMT_MIB)

static bool is_in_module(const struct nmt_process_info *process, const struct nmt_frame_info *frame,
                         const char *name)
{
    const struct nmt_module_info *module = nmt_process_module(process, frame->module_ref);

    return module && g_str_equal(module->name, name);
}

static bool is_application(const struct nmt_process_info *process,
                           const struct nmt_frame_info *frame)
{
    return is_in_module(process, frame, NMT_JAVASCRIPT_MODULE) && frame->file &&
           !g_str_has_prefix(frame->file, "node:");
}

/* Whichever thread found the heap short of a page says nothing of why it fills. */
static const char *name_site(const struct nmt_site_info *site)
{
    return site->kind != NMT_SITE_MALLOC && site->origin == NMT_ORIGIN_RUNTIME ? "a space of V8"
                                                                               : NULL;
}

static bool makes_buffer(const struct nmt_process_info *process, const struct nmt_site_info *site)
{
    for (uint32_t depth = 0; site && depth < site->frame_count; depth++) {
        const struct nmt_frame_info *frame = nmt_site_frame(process, site, depth);

        if (is_in_module(process, frame, NMT_JAVASCRIPT_MODULE))
            break;
        if (frame->function &&
            (strstr(frame->function, "BackingStore") || strstr(frame->function, "ArrayBuffer") ||
             g_str_has_prefix(frame->function, "node::Buffer::")))
            return true;
    }
    return false;
}

static bool is_of_buffers(const struct nmt_cause *cause)
{
    return cause->kind <= NMT_CAUSE_LIVE && cause->sites->len &&
           makes_buffer(cause->process,
                        nmt_process_site(cause->process, g_array_index(cause->sites, uint32_t, 0)));
}

static char *advise_snapshot(const struct nmt_cause *cause, const char *what)
{
    return g_strdup_printf(
        "%s A heap snapshot shows what keeps them: call v8.writeHeapSnapshot(), or open the "
        "inspector with 'kill -USR1 %u' and use chrome://inspect. A snapshot pauses the process, "
        "and can double its memory.",
        what, cause->process->pid);
}

/* Of the heap's resident size, over the timeline. */
struct swing {
    uint64_t least;
    uint64_t most;
    uint64_t largest_fall;
};

static struct swing swing_of(const struct nmt_timeline *timeline)
{
    struct swing swing = {.least = UINT64_MAX};

    for (guint i = 0; i < timeline->intervals->len; i++) {
        const struct nmt_interval_info *interval = nmt_timeline_interval(timeline, i);

        for (uint32_t k = 0; k < interval->row_count; k++) {
            const struct nmt_group_info *row = nmt_interval_row(timeline, interval, k);

            if (!g_str_equal(row->name, NMT_V8_HEAP))
                continue;
            swing.least = MIN(swing.least, row->usage.resident);
            swing.most = MAX(swing.most, row->usage.resident);
            swing.largest_fall = MAX(swing.largest_fall, swing.most - row->usage.resident);
        }
    }
    return swing;
}

/* Garbage counts until it is collected, so only several full collections tell a leak from that. */
static char *describe_heap(const struct nmt_cause *cause)
{
    struct swing swing = swing_of(&cause->process->timeline);

    if (cause->is_growing && swing.largest_fall < NMT_V8_LEAST_SWING)
        return g_strdup("These are JavaScript objects. V8 gave none back meanwhile, so some may be "
                        "garbage; -d 5m sees more of its collections.");
    if (cause->is_growing || nmt_excess(swing.most, swing.least) < NMT_V8_LEAST_SWING)
        return g_strdup("These are JavaScript objects, with garbage not yet collected.");
    return g_strdup_printf("These are JavaScript objects. They took between %s and %s as V8 "
                           "collected, which can hide a leak from a watch of under 5 minutes.",
                           nmt_size_label(swing.least).text, nmt_size_label(swing.most).text);
}

static char *advise(const struct nmt_cause *cause)
{
    if (cause->kind == NMT_CAUSE_MAPPING && g_strcmp0(cause->type, NMT_V8_HEAP) == 0) {
        g_autofree char *description = describe_heap(cause);

        return advise_snapshot(cause, description);
    }
    if (cause->kind == NMT_CAUSE_MAPPING && g_strcmp0(cause->type, NMT_V8_CODE) == 0)
        return g_strdup("This is compiled JavaScript, which grows while a program warms up. If it "
                        "goes on, look for eval, new Function or vm.Script.");
    return is_of_buffers(cause)
               ? advise_snapshot(cause, "These are the contents of Buffers or ArrayBuffers.")
               : NULL;
}

static bool may_be_garbage(const struct nmt_cause *cause, double gain)
{
    bool is_collected =
        cause->kind == NMT_CAUSE_MAPPING
            ? g_strcmp0(cause->type, NMT_V8_HEAP) == 0 || g_strcmp0(cause->type, NMT_V8_CODE) == 0
            : cause->kind != NMT_CAUSE_LOST && is_of_buffers(cause);

    return is_collected && gain < LEAST_GAIN;
}

const struct nmt_adviser nmt_v8_adviser = {.is_application = is_application,
                                           .name_site = name_site,
                                           .advise = advise,
                                           .may_be_garbage = may_be_garbage};
