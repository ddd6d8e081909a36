#include <sys/utsname.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/settings.h"
#include "proc/pagemap.h"
#include "proc/patches.h"
#include "source/bpf/calibrate.h"
#include "source/bpf/features.h"

static const struct nmt_syntax syntax = {
    "[PID]",
    "Say what this kernel and user can do, and how to get the rest. Fails if tracing would. With a "
    "PID, also list the breakpoints in that process.",
    NMT_OPERANDS_ONE_AT_MOST, NMT_OPTIONS_NONE, .usage_status = NMT_EXIT_USAGE};

static void show(const char *verdict, const char *subject, const char *detail)
{
    printf("%-5s %-18s %s\n", verdict, subject, detail);
}

static bool require(const char *subject, bool (*check)(GError **), const char *detail)
{
    g_autoptr(GError) error = NULL;
    bool passed = check(&error);

    show(passed ? "ok" : "FAIL", subject, passed ? detail : error->message);
    return passed;
}

static void advise(const char *subject, bool present, const char *if_present, const char *if_absent)
{
    show(present ? "ok" : "note", subject, present ? if_present : if_absent);
}

static bool try_capture(void)
{
    struct nmt_capture_options options = {.ring_bytes = NMT_MIB,
                                          .stack_bytes = NMT_STACK_CHUNK,
                                          .kernel_mappings = true,
                                          .faults = true};
    g_autoptr(GError) error = NULL;
    struct nmt_capture *capture = nmt_capture_new(&options, NULL);

    if (!capture) {
        options.kernel_mappings = false;
        capture = nmt_capture_new(&options, &error);
    }
    show(capture ? "ok" : "FAIL", "BPF programs", capture ? "load" : error->message);
    if (!capture)
        return false;
    const char *hooks = nmt_capture_mapping_hooks(capture);
    advise("mapping hooks", g_strcmp0(hooks, "fexit") == 0, "fexit",
           hooks ? "fexit is refused or unsafe here, so syscall tracepoints serve; they add a "
                   "little to every "
                   "system call on the host"
                 : "refused; trace with --mappings libc, which misses raw system calls");
    advise("page faults", nmt_capture_sample_faults(capture, NULL), "--level pages works",
           "the kernel lacks the tracepoints that --level pages needs");
    advise("uprobe-multi", nmt_features_uprobe_multi(), "probes attach and detach in batches",
           "absent (Linux 6.6); perf uprobes serve, and take seconds to detach");

    struct nmt_trap_cost cost = nmt_calibrate_traps(nmt_capture_uprobe_programs(capture));
    g_autofree char *costs =
        g_strdup_printf("%.1f us on an emulated instruction, %.1f us on a stepped one",
                        cost.emulated / 1000, cost.stepped / 1000);
    show(cost.emulated > 0 ? "ok" : "FAIL", "probe cost",
         cost.emulated > 0 ? costs : "a probe on nmtrace itself was refused");
    nmt_capture_free(capture);
    return cost.emulated > 0;
}

/* A container hides by default just what its user has come to see. */
static void show_namespaces(void)
{
    advise("processes", !nmt_features_pid_namespace(), "all of the host's are in view",
           "only those of this PID namespace are in view; give a container the host's, with "
           "hostPID or --pid=host");
    advise("cgroups", !nmt_features_in_cgroup_namespace(), "no namespace hides any",
           "those outside this cgroup namespace get no ledger, limit or pod; make a pod "
           "privileged, or give a container --cgroupns=host");
}

static guint count_breakpoints(const GArray *patches, const struct nmt_vma *vma)
{
    guint count = 0;

    for (guint i = 0; i < patches->len; i++) {
        const struct nmt_patch *patch = &g_array_index(patches, struct nmt_patch, i);

        count += patch->byte == NMT_BREAKPOINT && patch->address >= vma->start &&
                 patch->address < vma->end;
    }
    return count;
}

static void show_breakpoints(const struct nmt_proc *proc)
{
    NMT_AUTOCLOSE int view = nmt_proc_open_view(proc);
    g_autoptr(GArray) vmas = nmt_maps_read(view, "maps", NULL);
    g_autoptr(GArray) patches = vmas ? nmt_patches_find(view, vmas) : NULL;
    guint total = 0;

    for (guint i = 0; patches && patches->len && i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);
        guint count = count_breakpoints(patches, vma);
        if (!count)
            continue;

        g_autofree char *path = nmt_text_printable(vma->path);
        g_autofree char *detail = g_strdup_printf("%u in %s", count, path);
        show("note", "breakpoints", detail);
        total += count;
    }
    if (!patches)
        show("note", "breakpoints", "unknown: its code cannot be read, or it rewrites its own");
    else if (!total)
        show("ok", "breakpoints", "none in that process");
    else
        show("", "",
             "Unless a tracer or debugger is attached now, a killed one left them. They only slow "
             "the process. A short attach with the same options removes nmtrace's.");
}

int nmt_command_doctor(int argc, char **argv)
{
    struct nmt_settings settings;
    struct utsname system = {0};

    nmt_settings_parse(&settings, &syntax, argc, argv);
    g_autoptr(GError) error = NULL;
    struct nmt_proc *proc =
        settings.operands[0] ? nmt_proc_open(nmt_settings_pid(&settings), &error) : NULL;
    if (error)
        return nmt_say_error(error, NMT_EXIT_FAILED);
    uname(&system);
    printf("nmtrace " NMT_VERSION " on Linux %s\n\n", system.release);
    bool ready = require("privilege", nmt_features_check_privilege, "may load BPF");
    ready &= require("BTF", nmt_features_check_btf, "the kernel describes its types");
    ready &= require("uprobes", nmt_features_check_uprobes, "available");
    ready = ready && try_capture();
    advise("return probes", !nmt_features_seccomp_breaks_return_probes(), "safe under seccomp",
           "seccomp can kill a target for them here, so returns are probed at their instructions, "
           "which is slower");
    advise("PAGEMAP_SCAN", nmt_pagemap_can_scan(), "sparse mappings read quickly",
           "absent (Linux 6.7); huge sparse mappings read slowly");
    show_namespaces();
    if (proc)
        show_breakpoints(proc);
    nmt_proc_unref(proc);
    puts(ready ? "\nReady to trace."
               : "\nattach and run will not work here. inspect, report and diff do.");
    return ready ? 0 : NMT_EXIT_FAILED;
}
