#include "cli/settings.h"

#include <argp.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/output.h"
#include "cli/commands.h"
#include "cli/messages.h"

enum key {
    KEY_DURATION = 'd',
    KEY_OUTPUT = 'o',
    KEY_HELP = 'h',
    KEY_FORMAT = 256,
    KEY_REPORT_FILE,
    KEY_SCALE,
    KEY_DETAIL,
    KEY_LEAKS,
    KEY_BY,
    KEY_WEIGHT,
    KEY_RULES,
    KEY_LEVEL,
    KEY_DEPTH,
    KEY_UNWIND,
    KEY_FOLLOW,
    KEY_MAX_OVERHEAD,
    KEY_MAPPINGS,
    KEY_UPROBES,
    KEY_RETURNS,
    KEY_NO_STACK_MEMO,
    KEY_STACK_BYTES,
    KEY_RING_SIZE,
    KEY_MAX_BLOCKS,
    KEY_MAX_SITES,
    KEY_USER
};

static const struct {
    enum nmt_option_group group;
    struct argp_option option;
} all_options[] = {
    {NMT_OPTIONS_TRACE,
     {"duration", KEY_DURATION, "TIME", 0, "Stop tracing after 30, 500ms, 5m, 2h...", 1}},
    {NMT_OPTIONS_TRACE,
     {"level", KEY_LEVEL, "LEVEL", 0,
      "detail (default), summary, or pages, which has no allocator probes", 1}},
    {NMT_OPTIONS_TRACE, {"follow", KEY_FOLLOW, NULL, 0, "Trace child processes too", 1}},
    {NMT_OPTIONS_TRACE,
     {"max-overhead", KEY_MAX_OVERHEAD, "PCT", 0,
      "Drop to level pages once the probes cost this share of a core", 1}},
    {NMT_OPTIONS_TARGET, {"output", KEY_OUTPUT, "FILE", 0, "Save a snapshot", 1}},
    {NMT_OPTIONS_TARGET,
     {"rules", KEY_RULES, "FILE", 0, "Category rules, which come before the built-in ones", 1}},
    {NMT_OPTIONS_LAUNCH, {"user", KEY_USER, "USER[:GROUP]", 0, "Run the command as this user", 1}},
    {NMT_OPTIONS_REPORT,
     {"detail", KEY_DETAIL, NULL, 0, "Add the memory map and the call sites to the text", 2}},
    {NMT_OPTIONS_VIEWS,
     {"leaks", KEY_LEAKS, NULL, 0, "List call sites, those that keep growing first", 2}},
    {NMT_OPTIONS_VIEWS, {"by", KEY_BY, "GROUP", 0, "Regroup by module, thread or size", 2}},
    {NMT_OPTIONS_REPORT, {"scale", KEY_SCALE, "UNIT", 0, "B, KB (default), MB or GB", 2}},
    {NMT_OPTIONS_REPORT,
     {"format", KEY_FORMAT, "FORMAT", 0,
      "text (default), json, html, pprof, folded, jfr, perfetto or openmetrics", 2}},
    {NMT_OPTIONS_REPORT,
     {"weight", KEY_WEIGHT, "COLUMN", 0,
      "Weigh stacks by malloc, count, peak, allocations, allocated, reserved, committed or "
      "resident",
      2}},
    {NMT_OPTIONS_REPORT,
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
     {"max-blocks", KEY_MAX_BLOCKS, "N", 0,
      "Live blocks tracked in each process (default 50000000)", 3}},
    {NMT_OPTIONS_TRACE,
     {"max-sites", KEY_MAX_SITES, "N", 0, "Call stacks kept for each program (default 250000)", 3}},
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
    {NMT_OPTIONS_NONE, {NULL, KEY_HELP, NULL, OPTION_HIDDEN, NULL, 0}},
};

struct parse {
    struct nmt_settings *settings;
    const struct nmt_syntax *syntax;
};

/* For an option with two values: whether it has the second. */
static bool parse_alternative(const char *text, const char *usual, const char *other,
                              bool *is_other, GError **error)
{
    unsigned index = 0;
    bool valid = nmt_parse_choice(text, (const char *const[]){usual, other, NULL}, &index, error);

    *is_other = index;
    return valid;
}

static bool parse_size_within(const char *text, uint64_t least, uint64_t most, uint64_t *bytes,
                              GError **error)
{
    return nmt_parse_size(text, bytes, error) &&
           ((*bytes >= least && *bytes <= most) ||
            nmt_fail(error, ERANGE, "'%s' is not between %s and %s", text,
                     nmt_size_label(least).text, nmt_size_label(most).text));
}

static bool apply_trace_option(struct nmt_trace_options *trace, int key, const char *text,
                               GError **error)
{
    unsigned index = 0;
    bool valid = true;

    switch (key) {
    case KEY_LEVEL:
        valid = nmt_parse_choice(text, (const char *const[]){"detail", "summary", "pages", NULL},
                                 &index, error);
        trace->level = index;
        return valid;
    case KEY_RING_SIZE:
        valid = parse_size_within(text, 64 * NMT_KIB, NMT_GIB, &trace->ring_bytes, error);
        trace->ring_bytes = valid ? UINT64_C(1) << g_bit_storage(trace->ring_bytes - 1) : 0;
        return valid;
    case KEY_FOLLOW:
        trace->follow = true;
        return true;
    case KEY_NO_STACK_MEMO:
        trace->no_memo = true;
        return true;
    case KEY_DEPTH:
        return nmt_parse_count(text, 1, NMT_MAX_DEPTH, &trace->depth, error);
    case KEY_MAX_BLOCKS:
        return nmt_parse_count(text, 1, UINT32_MAX, &trace->max_blocks, error);
    case KEY_MAX_SITES:
        return nmt_parse_count(text, 1, 5000000, &trace->max_sites, error);
    case KEY_STACK_BYTES:
        return parse_size_within(text, NMT_STACK_CHUNK, NMT_MAX_STACK_BYTES, &trace->stack_bytes,
                                 error);
    case KEY_MAX_OVERHEAD:
        return nmt_parse_percent(text, &trace->max_overhead, error);
    case KEY_UNWIND:
        return parse_alternative(text, "dwarf", "fp", &trace->frame_pointers, error);
    case KEY_MAPPINGS:
        return parse_alternative(text, "kernel", "libc", &trace->libc_mappings, error);
    case KEY_UPROBES:
        return parse_alternative(text, "auto", "perf", &trace->perf_uprobes, error);
    default:
        return parse_alternative(text, "auto", "instructions", &trace->avoid_return_probes, error);
    }
}

static bool apply_option(struct nmt_settings *settings, int key, const char *text, GError **error)
{
    unsigned index = 0;
    bool valid = true;

    switch (key) {
    case KEY_DURATION:
        return nmt_parse_duration(text, &settings->duration, error);
    case KEY_SCALE:
        return nmt_parse_scale(text, &settings->report.scale, error);
    case KEY_OUTPUT:
        settings->snapshot_path = text;
        break;
    case KEY_REPORT_FILE:
        settings->report_path = text;
        break;
    case KEY_RULES:
        valid = !settings->rules_path ||
                nmt_fail(error, EINVAL, "it can be given only once; join the files");
        settings->rules_path = text;
        break;
    case KEY_DETAIL:
        settings->report.detail = true;
        break;
    case KEY_LEAKS:
        settings->report.leaks = true;
        break;
    case KEY_FORMAT:
        settings->format = nmt_format_find(text, error);
        return settings->format;
    case KEY_WEIGHT:
        valid = nmt_parse_choice(text, nmt_weight_names, &index, error);
        settings->report.weight = index;
        break;
    case KEY_BY:
        valid = nmt_parse_choice(text, nmt_grouping_names, &index, error);
        settings->report.grouping = index;
        break;
    case KEY_USER:
        nmt_user_clear(&settings->user);
        settings->has_user = true;
        return nmt_user_parse(text, &settings->user, error);
    default:
        return apply_trace_option(&settings->trace, key, text, error);
    }
    return valid;
}

static void take_operands(const struct parse *parse, struct argp_state *state)
{
    int count = state->argc - state->next;
    int wanted = parse->syntax->operand_count;

    if (wanted >= 0 ? count != wanted : !count)
        argp_error(state, "%s; it takes %s",
                   count > wanted && count ? "too many arguments" : "too few arguments",
                   wanted ? parse->syntax->operands : "none");
    parse->settings->operands = state->argv + state->next;
    state->next = state->argc;
}

static error_t on_option(int key, char *text, struct argp_state *state)
{
    const struct parse *parse = state->input;
    g_autoptr(GError) error = NULL;

    if (key == ARGP_KEY_ARGS || key == ARGP_KEY_NO_ARGS) {
        take_operands(parse, state);
        return 0;
    }
    if (key == KEY_HELP)
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
    for (size_t i = 0; i < G_N_ELEMENTS(all_options); i++) {
        if (all_options[i].option.key != key)
            continue;
        if (!apply_option(parse->settings, key, text, &error)) {
            nmt_say("--%s: %s", all_options[i].option.name, error->message);
            exit(parse->syntax->usage_status);
        }
        return 0;
    }
    return ARGP_ERR_UNKNOWN;
}

void nmt_settings_parse(struct nmt_settings *settings, const struct nmt_syntax *syntax, int argc,
                        char **argv)
{
    struct argp_option options[G_N_ELEMENTS(all_options) + 1] = {0};
    struct argp argp = {.options = options,
                        .parser = on_option,
                        .args_doc = syntax->operands,
                        .doc = syntax->summary};
    struct parse parse = {settings, syntax};

    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(all_options); i++)
        if (!all_options[i].group || all_options[i].group & syntax->groups)
            options[count++] = all_options[i].option;
    *settings = (struct nmt_settings){.trace = NMT_DEFAULT_TRACE_OPTIONS,
                                      .format = nmt_format_find("text", NULL),
                                      .report = {.scale = NMT_KIB, .grouping = NMT_BY_NOTHING}};
    argp_err_exit_status = syntax->usage_status;
    argp_parse(&argp, argc, argv, syntax->operand_count < 0 ? ARGP_IN_ORDER : 0, NULL, &parse);
    if (settings->format->binary && !settings->report_path &&
        isatty(syntax->groups & NMT_OPTIONS_LAUNCH ? STDERR_FILENO : STDOUT_FILENO)) {
        nmt_say("%s is a binary format and would garble the terminal; add --report-file FILE",
                settings->format->name);
        exit(syntax->usage_status);
    }
}

void nmt_settings_clear(struct nmt_settings *settings)
{
    g_clear_pointer(&settings->trace.rules, g_array_unref);
    nmt_user_clear(&settings->user);
}

bool nmt_settings_prepare(struct nmt_settings *settings, GError **error)
{
    const char *paths[] = {settings->snapshot_path, settings->report_path, settings->rules_path};

    for (size_t output = 0; output < 2; output++) {
        if (paths[output] && !nmt_output_check(paths[output], error))
            return false;
        for (size_t other = output + 1; paths[output] && other < G_N_ELEMENTS(paths); other++)
            if (paths[other] && nmt_output_same_file(paths[output], paths[other]))
                return nmt_fail(error, EINVAL, "%s is named twice, and would be overwritten",
                                paths[output]);
    }
    if (settings->rules_path)
        settings->trace.rules = nmt_rules_load(settings->rules_path, error);
    return !settings->rules_path || settings->trace.rules;
}

pid_t nmt_settings_pid(const struct nmt_settings *settings)
{
    uint64_t pid;

    if (!nmt_parse_count(settings->operands[0], 1, INT32_MAX, &pid, NULL)) {
        nmt_say("'%s' is not a PID", settings->operands[0]);
        exit(NMT_EXIT_USAGE);
    }
    return (pid_t)pid;
}
