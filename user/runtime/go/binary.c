#include "runtime/go/binary.h"

#include "arch/control_flow.h"
#include "core/runtime.h"

#define MAX_EXITS 16

static const char *const thread_entries[] = {"runtime.goexit",
                                             "runtime.goexit.abi0",
                                             "runtime.mstart",
                                             "runtime.mstart.abi0",
                                             "runtime.rt0_go",
                                             "runtime.rt0_go.abi0",
                                             NULL};

/*
 * Only an object's address shows whether it survives, so the probes go on the allocator's `ret`
 * instructions. They are plain breakpoints. A return probe would replace a return address, and Go
 * dies when it next walks that stack.
 */
static void plan_bursts(struct nmt_go_binary *binary, struct nmt_image *image)
{
    const struct nmt_symbol *allocator = nmt_go_table_named(binary->table, "runtime.mallocgc");
    if (!allocator)
        return;

    struct nmt_control_flow flow =
        nmt_control_flow_trace(nmt_image_decoder(image), allocator->address, allocator->size);
    for (guint i = 0; !flow.undecodable && i < MIN(flow.returns->len, MAX_EXITS); i++) {
        struct nmt_symbol place = {.address = g_array_index(flow.returns, uint64_t, i),
                                   .name = allocator->name,
                                   .size = 1};

        if (nmt_go_table_at(binary->table, place.address) == allocator)
            g_array_append_val(binary->burst_symbols, place);
    }
    nmt_control_flow_clear(&flow);
    for (guint i = 0; i < binary->burst_symbols->len; i++) {
        struct nmt_entry_point point = {&g_array_index(binary->burst_symbols, struct nmt_symbol, i),
                                        {.action = NMT_PROBE_NOTE,
                                         .flags = NMT_PROBE_STEPPED,
                                         .block_argument = NMT_NOTED_REGISTER(NMT_GENERAL_RESULT)}};

        g_array_append_val(binary->burst_points, point);
    }
}

static void read_table(struct nmt_go_binary *binary, struct nmt_image *image)
{
    if (nmt_go_module_find(image->file, binary->layout, &binary->module))
        binary->table = nmt_go_table_open(image->file, &binary->module);
    if (!binary->table)
        return;
    nmt_go_table_install(binary->table, image);
    if (!binary->layout)
        return;
    binary->globals = nmt_go_globals_find(image, binary->table, binary->layout);
    binary->has_inline_marks = nmt_go_table_named(binary->table, "runtime.tryDeferToSpanScan") &&
                               nmt_go_table_named(binary->table, "runtime.scanSpan");
    if (nmt_go_binary_has_heap(binary))
        plan_bursts(binary, image);
}

/* For any other image, `version` stays NULL. */
static void *read_binary(struct nmt_image *image, G_GNUC_UNUSED const void *unused)
{
    struct nmt_go_binary *binary = g_new0(struct nmt_go_binary, 1);

    if (!nmt_elf_file_section(image->file, ".note.go.buildid") &&
        !nmt_elf_file_section(image->file, ".go.buildinfo") &&
        !nmt_elf_file_section(image->file, ".gopclntab"))
        return binary;
    image->keeps_frame_pointers = true;
    image->thread_entries = thread_entries;
    binary->version = nmt_go_version_of(image->file);
    binary->layout = nmt_go_layout_of(binary->version);
    binary->burst_points = g_array_new(FALSE, FALSE, sizeof(struct nmt_entry_point));
    binary->burst_symbols = nmt_symbols_new();
    read_table(binary, image);
    return binary;
}

static void free_binary(void *data)
{
    struct nmt_go_binary *binary = data;

    g_clear_pointer(&binary->burst_points, g_array_unref);
    g_clear_pointer(&binary->burst_symbols, g_array_unref);
    nmt_go_table_free(binary->table);
    g_free(binary->version);
    g_free(binary);
}

const struct nmt_go_binary *nmt_go_binary_of(struct nmt_image *image)
{
    const struct nmt_go_binary *binary =
        nmt_image_derive(image, "go binary", read_binary, NULL, free_binary);

    return binary->version ? binary : NULL;
}
