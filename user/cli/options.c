#include "cli/options.h"

#include <glib.h>

#include "base/levels.h"

#define LEVEL_HELP(constant, name, help) help

static const struct {
    unsigned groups;
    struct argp_option option;
} all_options[] = {
    {NMT_OPTIONS_TRACE,
     {"duration", KEY_DURATION, "TIME", 0, "Stop tracing after 30, 500ms, 5m, 1h30m, 1d...", 1}},
    {NMT_OPTIONS_TRACE, {"level", KEY_LEVEL, "LEVEL", 0, NMT_EACH_LEVEL(LEVEL_HELP), 1}},
    {NMT_OPTIONS_TRACE | NMT_OPTIONS_FILTER,
     {"follow", KEY_FOLLOW, NULL, 0, "Take all descendants too, present and future", 1}},
    {NMT_OPTIONS_TRACE,
     {"max-overhead", KEY_MAX_OVERHEAD, "PCT", 0,
      "The share of a core for probes: at level sampled, by default 1; at others, past which it "
      "drops to level pages",
      1}},
    {NMT_OPTIONS_TARGET | NMT_OPTIONS_REPLAY,
     {"output", KEY_OUTPUT, "FILE", 0, "Save a snapshot", 1}},
    {NMT_OPTIONS_TARGET,
     {"rules", KEY_RULES, "FILE", 0, "Category rules, which come before the built-in ones", 1}},
    {NMT_OPTIONS_TARGET | NMT_OPTIONS_NAMING,
     {"debug-dir", KEY_DEBUG_DIR, "DIR", 0,
      "Name stripped binaries from the debug files or unstripped builds below DIR; may be repeated",
      1}},
    {NMT_OPTIONS_NAMING,
     {"debuginfod", KEY_DEBUGINFOD, "URL", 0, "Ask this server for a file's missing debug files",
      1}},
    {NMT_OPTIONS_NAMING,
     {"debuginfod-timeout", KEY_DEBUGINFOD_TIMEOUT, "TIME", 0,
      "Most time for all those downloads (default 2m)", 3}},
    {NMT_OPTIONS_CENSUS,
     {"heap", KEY_HEAP, NULL, 0, "Add a census: live blocks by type and holder, and lost ones", 1}},
    {NMT_OPTIONS_CENSUS,
     {"peek", KEY_PEEK, NULL, 0, "Add a census with samples of the blocks' text, secrets included",
      1}},
    {NMT_OPTIONS_TARGET,
     {"heap-memory", KEY_HEAP_MEMORY, "SIZE", 0,
      "Most memory for a census (default: half of what is available)", 3}},
    {NMT_OPTIONS_LAUNCH, {"user", KEY_USER, "USER[:GROUP]", 0, "Run the command as this user", 1}},
    {NMT_OPTIONS_REPORT,
     {"detail", KEY_DETAIL, NULL, 0, "Add the memory map and the call sites to the text", 2}},
    {NMT_OPTIONS_VIEWS,
     {"leaks", KEY_LEAKS, NULL, 0, "List call sites, those that keep growing first", 2}},
    {NMT_OPTIONS_VIEWS,
     {"by", KEY_BY, "GROUP", 0, "Regroup by function, module, thread or size", 2}},
    {NMT_OPTIONS_VIEWS,
     {"top", KEY_TOP, "N", 0, "List only this many sites or groups (default for --leaks: 20)", 2}},
    {NMT_OPTIONS_REPORT, {"scale", KEY_SCALE, "UNIT", 0, "B, KB (default), MB or GB", 2}},
    {NMT_OPTIONS_REPORT,
     {"format", KEY_FORMAT, "FORMAT", 0,
      "text (default), json, html, pprof, folded, jfr, perfetto or openmetrics", 2}},
    {NMT_OPTIONS_REPORT,
     {"weight", KEY_WEIGHT, "COLUMN", 0,
      "Weigh stacks by malloc, count, peak, at-peak, allocations, allocated, reserved, "
      "committed or resident",
      2}},
    {NMT_OPTIONS_EXPLAIN, {"format", KEY_FORMAT, "FORMAT", 0, "text (default), json or html", 2}},
    {NMT_OPTIONS_CHECK,
     {"max-lost", KEY_MAX_LOST, "SIZE", 0, "Most bytes in lost blocks; needs a census (--heap)",
      1}},
    {NMT_OPTIONS_CHECK, {"max-peak", KEY_MAX_PEAK, "SIZE", 0, "Highest peak of any process", 1}},
    {NMT_OPTIONS_CHECK,
     {"max-growth", KEY_MAX_GROWTH, "PCT", 0, "Most growth of the peak, and of the heap at the end",
      1}},
    {NMT_OPTIONS_CHECK,
     {"against", KEY_AGAINST, "FILE", 0, "The old snapshot, for --max-growth", 1}},
    {NMT_OPTIONS_CHECK,
     {"ignore", KEY_IGNORE, "GLOB", 0, "Spare a function, type or module; may be repeated", 1}},
    {NMT_OPTIONS_CHECK, {"format", KEY_FORMAT, "FORMAT", 0, "text (default) or json", 2}},
    {NMT_OPTIONS_REPORT | NMT_OPTIONS_EXPLAIN | NMT_OPTIONS_CHECK,
     {"report-file", KEY_REPORT_FILE, "FILE", 0, "Write the report to a file", 2}},
    {NMT_OPTIONS_TRACE,
     {"depth", KEY_DEPTH, "N", 0,
      "Frames kept, not counting inlined ones (default 64, at most 256)", 3}},
    {NMT_OPTIONS_TRACE,
     {"unwind", KEY_UNWIND, "HOW", 0, "dwarf (default), or fp to follow frame pointers", 3}},
    {NMT_OPTIONS_TRACE,
     {"stack-bytes", KEY_STACK_BYTES, "SIZE", 0,
      "Most stack to copy for an unwind (default 128K, at most 248K)", 3}},
    {NMT_OPTIONS_TRACE,
     {"ring-size", KEY_RING_SIZE, "SIZE", 0,
      "Event buffer, rounded up to a power of two (default 32M)", 3}},
    {NMT_OPTIONS_TRACE,
     {"max-blocks", KEY_MAX_BLOCKS, "N", 0, "Live blocks tracked in each process (default 50M)",
      3}},
    {NMT_OPTIONS_TRACE,
     {"max-sites", KEY_MAX_SITES, "N", 0, "Call stacks kept for each program (default 250k)", 3}},
    {NMT_OPTIONS_TRACE,
     {"mappings", KEY_MAPPINGS, "WHERE", 0, "See mapping calls in the kernel (default) or in libc",
      4}},
    {NMT_OPTIONS_TRACE,
     {"uprobes", KEY_UPROBES, "KIND", 0, "auto (default), or perf to do without uprobe-multi", 4}},
    {NMT_OPTIONS_TRACE,
     {"returns", KEY_RETURNS, "HOW", 0,
      "auto (default), or instructions to do without return probes", 4}},
    {NMT_OPTIONS_TRACE,
     {"no-stack-memo", KEY_NO_STACK_MEMO, NULL, 0, "Copy and unwind the stack of every event", 4}},
    {NMT_OPTIONS_FILTER, {"comm", KEY_COMM, "GLOB,...", 0, "Only processes of these names", 1}},
    {NMT_OPTIONS_FILTER,
     {"cgroup", KEY_CGROUP, "PATH,...", 0, "Only processes in or below these cgroups", 1}},
    {NMT_OPTIONS_FILTER, {"uid", KEY_UID, "USER,...", 0, "Only processes of these users", 1}},
    {NMT_OPTIONS_REPLAY,
     {"at", KEY_AT, "TIME", 0, "Read a recording up to 90s, 14:03:20 or '2026-05-01 14:03'", 1}},
    {NMT_OPTIONS_VIEWS,
     {"timeline", KEY_TIMELINE, NULL, 0,
      "List the intervals and timed events instead of the tables", 2}},
    {NMT_OPTIONS_SERVICE,
     {"record", KEY_RECORD, "FILE", 0, "Append usage and timed events to a recording", 1}},
    {NMT_OPTIONS_SERVICE,
     {"record-max-size", KEY_RECORD_MAX_SIZE, "SIZE", 0,
      "Rotate the recording to FILE.1 at this size (default 256M, at most 1G)", 3}},
    {NMT_OPTIONS_SERVICE,
     {"interval", KEY_INTERVAL, "TIME", 0,
      "Length of the timeline's intervals (default 1s, at least 10ms)", 3}},
    {NMT_OPTIONS_SERVICE,
     {"stall-threshold", KEY_STALL_THRESHOLD, "TIME", 0,
      "List allocator and mapping calls that take longer (default 1ms)", 3}},
    {NMT_OPTIONS_SERVICE,
     {"listen", KEY_LISTEN, "[ADDR:]PORT", 0,
      "Serve /metrics, /snapshot and /debug/pprof/heap, on loopback by default", 1}},
    {NMT_OPTIONS_SERVICE,
     {"snapshot-at-rss", KEY_SNAPSHOT_AT_RSS, "SIZE", 0,
      "Save a snapshot when a process's RSS passes this", 1}},
    {NMT_OPTIONS_SERVICE,
     {"snapshot-dir", KEY_SNAPSHOT_DIR, "DIR", 0,
      "Where those and SIGUSR1's go; also save one when a target dies", 1}},
    {NMT_OPTIONS_NONE, {NULL, KEY_HELP, NULL, OPTION_HIDDEN, NULL, 0}},
};

struct argp_option *nmt_options_of(unsigned groups)
{
    struct argp_option *options = g_new0(struct argp_option, G_N_ELEMENTS(all_options) + 1);

    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(all_options); i++)
        if (!all_options[i].groups || all_options[i].groups & groups)
            options[count++] = all_options[i].option;
    return options;
}

const char *nmt_option_name(int key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(all_options); i++)
        if (all_options[i].option.key == key)
            return all_options[i].option.name;
    return NULL;
}
