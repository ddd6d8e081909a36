/* HotSpot's side of the runtime seam. */
#include "runtime/hotspot/arenas.h"
#include "runtime/hotspot/claims.h"
#include "runtime/hotspot/freeze.h"
#include "runtime/hotspot/section.h"

static const GArray *entry_points(struct nmt_image *image)
{
    return nmt_hotspot_recognise(image) == NMT_JVM_HOTSPOT ? nmt_hotspot_binary_of(image)->hooks
                                                           : NULL;
}

static void prepare(struct nmt_image *image)
{
    entry_points(image);
}

static void *detect(struct nmt_process *process, const struct nmt_module *module)
{
    return nmt_jvm_recognise(process, module);
}

static void *inherit(struct nmt_process *child, const void *parent_state)
{
    return nmt_jvm_inherit(child, parent_state);
}

static void free_state(void *state)
{
    nmt_jvm_free(state);
}

static void take_event(struct nmt_process *process, const struct nmt_event *event,
                       G_GNUC_UNUSED size_t size)
{
    if (event->type == NMT_EVENT_ARENA)
        nmt_jvm_arenas_handle(process, event);
    else if (event->type == NMT_EVENT_CODE_FREED && nmt_jvm_of(process)->java)
        nmt_java_frames_forget(nmt_jvm_of(process)->java, event->address);
    else if (event->type == NMT_EVENT_THREAD_EXIT)
        g_hash_table_remove(nmt_jvm_of(process)->arena_tags, GUINT_TO_POINTER(event->tid));
    else if (event->type >= NMT_EVENT_MMAP && event->type <= NMT_EVENT_BRK)
        nmt_jvm_spaces_follow_start(process, event->time);
}

static bool owns_site(const struct nmt_process *process, uint32_t site)
{
    return nmt_jvm_nmt_counts(nmt_jvm_of(process), site);
}

/* Java frames can be trusted only for events since which the JVM has told of all that it freed. */
static void probes_changed(struct nmt_process *process, const struct nmt_image *image,
                           uint64_t since)
{
    const struct nmt_jvm *jvm = nmt_jvm_of(process);

    if (jvm->java && !jvm->is_forked && nmt_image_is_same_file(image, jvm->module->image))
        nmt_java_frames_probed(jvm->java, since);
}

static void read_structures(struct nmt_process *process, struct nmt_reading *reading)
{
    nmt_jvm_spaces_place(process, reading);
    nmt_jvm_arenas_read(process);
    if (nmt_jvm_of(process)->java)
        nmt_java_frames_poll(nmt_jvm_of(process)->java);
    if (!process->reading)
        nmt_account_forget_mapping_peaks(process->account);
}

const struct nmt_runtime nmt_hotspot_runtime = {.prepare = prepare,
                                                .entry_points = entry_points,
                                                .detect = detect,
                                                .inherit = inherit,
                                                .free = free_state,
                                                .take_event = take_event,
                                                .place_block = nmt_jvm_tag_block,
                                                .block_counted = nmt_jvm_arenas_note_block,
                                                .place_mapping = nmt_jvm_mapping_site,
                                                .owns_site = owns_site,
                                                .commits_stacks = true,
                                                .probes_changed = probes_changed,
                                                .read = read_structures,
                                                .freeze = nmt_jvm_freeze,
                                                .section = NMT_JVM_SECTION,
                                                .presenter = &nmt_jvm_presenter,
                                                .adviser = &nmt_jvm_adviser};
