#include <string.h>

#include "runtime/v8/section.h"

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

static char *advise(const struct nmt_cause *cause)
{
    if (cause->kind == NMT_CAUSE_MAPPING && g_strcmp0(cause->type, NMT_V8_HEAP) == 0)
        return advise_snapshot(cause,
                               "These are JavaScript objects, with garbage not yet collected.");
    if (cause->kind == NMT_CAUSE_MAPPING && g_strcmp0(cause->type, NMT_V8_CODE) == 0)
        return g_strdup("This is compiled JavaScript, which grows while a program warms up. If it "
                        "goes on, look for eval, new Function or vm.Script.");
    return is_of_buffers(cause)
               ? advise_snapshot(cause, "These are the contents of Buffers or ArrayBuffers.")
               : NULL;
}

const struct nmt_adviser nmt_v8_adviser = {
    .is_application = is_application, .name_site = name_site, .advise = advise};
