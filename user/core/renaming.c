#include "core/renaming.h"

#include "core/naming.h"
#include "core/renaming_holders.h"

static const struct nmt_frame_info *frame_at(const GArray *frames, guint index)
{
    return &g_array_index(frames, struct nmt_frame_info, index);
}

/* A frame that has inlined ones before it got them from DWARF already. */
static bool lacks_line(const GArray *frames, guint index)
{
    const struct nmt_frame_info *frame = frame_at(frames, index);

    return frame->module_ref && !frame->line && !frame->inlined &&
           !(index && frame_at(frames, index - 1)->inlined);
}

struct nmt_lack *nmt_renaming_lacks(const struct nmt_process_info *process)
{
    struct nmt_lack *lacks = g_new0(struct nmt_lack, process->modules->len + 1);
    g_autofree uint32_t *holders = nmt_renaming_count_holders(process);

    for (guint i = 0; i < process->frames->len; i++) {
        const struct nmt_frame_info *frame = frame_at(process->frames, i);

        if (lacks_line(process->frames, i)) {
            lacks[frame->module_ref - 1].lines++;
            lacks[frame->module_ref - 1].functions += !frame->function;
        }
    }
    for (guint i = 0; i < process->modules->len; i++)
        lacks[i].holders = holders[i];
    return lacks;
}

/* Those at which a page was touched. In an older file each may or may not be a return address. */
static bool *find_touching_frames(const struct nmt_process_info *process)
{
    bool *is_touching = g_new0(bool, process->frames->len + 1);

    for (uint32_t ref = 1; ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);

        if (site->kind == NMT_SITE_FAULT && site->frame_count)
            is_touching[nmt_site_frame_index(process, site, 0)] = true;
    }
    return is_touching;
}

static bool is_within_one_line(struct nmt_image *image, uint64_t address)
{
    struct nmt_source_position before[NMT_MAX_INLINE_DEPTH] = {0};
    struct nmt_source_position at[NMT_MAX_INLINE_DEPTH] = {0};

    return nmt_symbols_at(image->symbols, address - 1) == nmt_symbols_at(image->symbols, address) &&
           nmt_image_source_at(image, address - 1, before) ==
               nmt_image_source_at(image, address, at) &&
           before->line == at->line && g_strcmp0(before->file, at->file) == 0;
}

static void reopen(struct nmt_unnamed_frame *unnamed, const struct nmt_module_info *module,
                   struct nmt_image *image, bool is_touching)
{
    const struct nmt_frame_info *stored = unnamed->stored;
    uint64_t address = stored->line_address ? stored->line_address : stored->address - 1;
    const struct nmt_symbol *symbol =
        nmt_symbols_function_at(image->symbols, address - module->bias);
    bool after_call = address + 1 == stored->address;
    bool is_whole_function = !after_call && address != stored->address;

    if (!symbol || (!stored->line_address && is_touching &&
                    !is_within_one_line(image, stored->address - module->bias)))
        return;
    *unnamed = (struct nmt_unnamed_frame){
        .frame = {.address = address + after_call, .after_call = after_call, .symbol = symbol},
        .image = nmt_image_ref(image),
        .bias = module->bias,
        .module_ref = stored->module_ref,
        .function_address = is_whole_function ? stored->address : 0,
        .stored = stored};
}

void nmt_renaming_apply(struct nmt_process_info *process, struct nmt_image *const *images)
{
    g_autofree bool *is_touching = find_touching_frames(process);
    g_autoptr(GArray) stored = process->frames;
    GArray *frames = nmt_unnamed_frames_new();

    for (guint i = 0; i < stored->len; i++) {
        struct nmt_unnamed_frame unnamed = {.stored = frame_at(stored, i)};
        uint32_t ref = unnamed.stored->module_ref;

        if (lacks_line(stored, i) && images[ref - 1])
            reopen(&unnamed, nmt_process_module(process, ref), images[ref - 1], is_touching[i]);
        g_array_append_val(frames, unnamed);
    }
    process->frames = g_array_new(FALSE, TRUE, sizeof(struct nmt_frame_info));
    nmt_naming_finish((struct nmt_unnamed){.info = process, .frames = frames});
    nmt_renaming_name_holders(process, images);
}
