/* Go, whose allocator cannot be probed and whose stacks are walked by frame pointer. */
#include "core/runtimes.h"

static const char *const thread_entries[] = {"runtime.goexit.abi0", "runtime.goexit",
                                             "runtime.mstart.abi0", "runtime.rt0_go.abi0", NULL};

static void prepare(struct nmt_image *image)
{
    if (nmt_elf_file_section(image->file, ".note.go.buildid") ||
        nmt_elf_file_section(image->file, ".gopclntab")) {
        image->keeps_frame_pointers = true;
        image->thread_entries = thread_entries;
    }
}

/* The state is the program's name. */
static void *detect(struct nmt_process *process, const struct nmt_module *module)
{
    if (module->image->thread_entries != thread_entries)
        return NULL;
    if (nmt_context_measures(process->context, NMT_FIGURE_BLOCKS))
        nmt_process_warn(
            process,
            "%s is a Go program. Go's allocator cannot be traced, so its heap shows only as "
            "mappings; --level pages names who touches it",
            module->image->name);
    return g_strdup(module->image->name);
}

static void *inherit(G_GNUC_UNUSED struct nmt_process *child, const void *parent_state)
{
    return g_strdup(parent_state);
}

const struct nmt_runtime nmt_go_runtime = {.prepare = prepare,
                                           .detect = detect,
                                           .inherit = inherit,
                                           .free = g_free,
                                           .calls_c_on_thread_stack = true};
