/* Any program that generates code. It may begin to at any time, so every process has this. */
#include <string.h>

#include "core/generated.h"
#include "core/runtimes.h"

/* CPython writes py::FUNCTION:FILE. Without the file, a library would pass for the user's code. */
static void parse(const char *name, struct nmt_managed_position *position)
{
    const char *function = g_str_has_prefix(name, "py::") ? name + strlen("py::") : NULL;
    const char *colon = function ? strchr(function, ':') : NULL;

    position->function = colon ? g_strndup(name, (size_t)(colon - name)) : g_strdup(name);
    position->file = colon ? g_strdup(colon + 1) : NULL;
}

static const struct nmt_perf_dialect dialect = {
    .module = "[perf map]",
    .remedy = "most runtimes write /tmp/perf-PID.map when asked, as .NET does with "
              "DOTNET_PerfMapEnabled=1, Erlang with +JPperf true, and Wasmtime with "
              "--profile=perfmap",
    .parse = parse};

/* The state is the process. */
static void *detect(struct nmt_process *process, G_GNUC_UNUSED const struct nmt_module *module)
{
    return process;
}

static void *inherit(struct nmt_process *child, G_GNUC_UNUSED const void *parent_state)
{
    nmt_generated_names(child);
    return child;
}

static void free_state(void *process)
{
    nmt_generated_leave(process);
}

static void take_event(struct nmt_process *process, const struct nmt_event *event,
                       G_GNUC_UNUSED size_t size)
{
    bool may_be_generated =
        event->type == NMT_EVENT_MPROTECT ||
        (event->type == NMT_EVENT_MMAP && event->map_flags & (MAP_ANONYMOUS | MAP_SHARED));

    if (may_be_generated && event->detail & PROT_EXEC)
        nmt_generated_begin(process, &dialect, NULL);
    nmt_generated_names(process);
}

static void read_map(struct nmt_process *process, G_GNUC_UNUSED struct nmt_reading *reading)
{
    for (guint i = 0; !process->resolver->stepper && i < process->code->len; i++)
        if (nmt_module_is_generated(g_array_index(process->code, struct nmt_code_range, i).module))
            nmt_generated_begin(process, &dialect, NULL);
    if (nmt_generated_names(process))
        nmt_perf_names_poll(nmt_generated_names(process));
}

static void freeze(struct nmt_process *process, G_GNUC_UNUSED const struct nmt_ledger *ledger,
                   struct nmt_process_info *info)
{
    if (nmt_generated_names(process))
        nmt_perf_names_warn(nmt_generated_names(process), info);
}

const struct nmt_runtime nmt_perfmap_runtime = {.detect = detect,
                                                .inherit = inherit,
                                                .free = free_state,
                                                .take_event = take_event,
                                                .read = read_map,
                                                .freeze = freeze};
