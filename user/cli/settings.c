#include "cli/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/output.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "proc/filter.h"
#include "service/listen.h"
#include "session/defaults.h"
#include "snapshot/moment.h"
#include "snapshot/recording.h"

#define MIN_INTERVAL (10 * NMT_MILLISECOND)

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

static bool parse_level(const char *text, enum nmt_level *level, GError **error)
{
    const char *names[NMT_LEVEL_COUNT + 1] = {0};
    enum nmt_level levels[NMT_LEVEL_COUNT] = {0};
    unsigned index = 0;

    for (unsigned next = 0, count = 0; next < NMT_LEVEL_COUNT; next++) {
        if (nmt_level_is_traced(next)) {
            names[count] = nmt_level_names[next];
            levels[count++] = next;
        }
    }
    bool valid = nmt_parse_choice(text, names, &index, error);
    *level = levels[index];
    return valid;
}

static bool apply_trace_option(struct nmt_trace_options *trace, int key, const char *text,
                               GError **error)
{
    bool valid = true;

    switch (key) {
    case KEY_LEVEL:
        return parse_level(text, &trace->level, error);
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
    case KEY_HEAP:
    case KEY_PEEK:
        trace->census.is_wanted = true;
        trace->census.peeks |= key == KEY_PEEK;
        return true;
    case KEY_HEAP_MEMORY:
        return parse_size_within(text, NMT_MIB, NMT_GIB * NMT_MIB, &trace->census.max_bytes, error);
    case KEY_COMM:
        return nmt_filter_add_comms(&trace->filter, text, error);
    case KEY_CGROUP:
        return nmt_filter_add_cgroups(&trace->filter, text, error);
    case KEY_UID:
        return nmt_filter_add_users(&trace->filter, text, error);
    case KEY_INTERVAL:
        return nmt_parse_duration(text, &trace->interval, error) &&
               (trace->interval >= MIN_INTERVAL ||
                nmt_fail(error, ERANGE, "'%s' is less than 10ms", text));
    case KEY_STALL_THRESHOLD:
        return nmt_parse_duration(text, &trace->stall_threshold, error);
    case KEY_SNAPSHOT_AT_RSS:
        return parse_size_within(text, NMT_PAGE_SIZE, NMT_GIB * NMT_MIB, &trace->rss_alarm, error);
    case KEY_DEPTH:
        return nmt_parse_amount(text, 1, NMT_MAX_DEPTH, &trace->depth, error);
    case KEY_MAX_BLOCKS:
        return nmt_parse_amount(text, 1, UINT32_MAX, &trace->max_blocks, error);
    case KEY_MAX_SITES:
        return nmt_parse_amount(text, 1, 5000000, &trace->max_sites, error);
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

static bool is_address(const char *text, GError **error)
{
    g_autofree char *host = NULL;
    g_autofree char *port = NULL;

    return nmt_listen_parse(text, &host, &port, error);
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
    case KEY_RECORD:
        settings->service.record_path = text;
        settings->trace.hands_out_ticks = true;
        break;
    case KEY_RECORD_MAX_SIZE:
        return parse_size_within(text, 16 * NMT_KIB, NMT_MAX_RECORDING_BYTES,
                                 &settings->service.record_max_bytes, error);
    case KEY_LISTEN:
        settings->service.listen_address = text;
        return is_address(text, error);
    case KEY_SNAPSHOT_DIR:
        settings->service.snapshot_directory = text;
        return *text || nmt_fail(error, EINVAL, "the value is empty");
    case KEY_AT:
        settings->moment = text;
        return nmt_moment_parse(text, 0, g_get_real_time(), &(int64_t){0}, error);
    case KEY_MAX_LOST:
    case KEY_MAX_PEAK:
    case KEY_MAX_GROWTH:
    case KEY_IGNORE:
        return nmt_limits_apply(&settings->limits, key, text, error);
    case KEY_DEBUG_DIR:
        valid = nmt_debug_sources_add_directory(&settings->debug, text, error);
        settings->trace.debug_directories = (const char *const *)settings->debug.directories;
        break;
    case KEY_DEBUGINFOD:
        return nmt_debug_sources_add_urls(&settings->debug, text, error);
    case KEY_DEBUGINFOD_TIMEOUT:
        return nmt_parse_duration(text, &settings->debug.patience, error);
    case KEY_AGAINST:
        settings->against_path = text;
        break;
    case KEY_TIMELINE:
        settings->report.timeline = true;
        break;
    case KEY_DETAIL:
        settings->report.detail = true;
        break;
    case KEY_TOP:
        return nmt_parse_amount(text, 1, UINT32_MAX, &settings->report.top, error);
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

    int least =
        wanted >= 0 ? wanted : wanted != NMT_OPERANDS_ONE_AT_MOST && wanted != NMT_OPERANDS_ANY;
    int most = wanted >= 0 ? wanted : wanted == NMT_OPERANDS_ONE_AT_MOST ? 1 : INT_MAX;

    if (count < least || count > most)
        argp_error(state, "too %s arguments; it takes %s", count > most ? "many" : "few",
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
    if (!nmt_option_name(key))
        return ARGP_ERR_UNKNOWN;
    if (!apply_option(parse->settings, key, text, &error)) {
        nmt_say("--%s: %s", nmt_option_name(key), error->message);
        exit(parse->syntax->usage_status);
    }
    return 0;
}

void nmt_settings_parse(struct nmt_settings *settings, const struct nmt_syntax *syntax, int argc,
                        char **argv)
{
    g_autofree struct argp_option *options = nmt_options_of(syntax->groups);
    struct argp argp = {.options = options,
                        .parser = on_option,
                        .args_doc = syntax->operands,
                        .doc = syntax->summary};
    struct parse parse = {settings, syntax};

    *settings = (struct nmt_settings){.trace = nmt_defaults_begin(),
                                      .service = {.record_max_bytes = 256 * NMT_MIB},
                                      .debug = {.patience = 120 * NMT_SECOND},
                                      .format = nmt_format_find("text", NULL),
                                      .report = {.scale = NMT_KIB, .grouping = NMT_BY_NOTHING}};
    settings->duration = syntax->duration;
    if (syntax->level)
        parse_level(syntax->level, &settings->trace.level, NULL);
    argp_err_exit_status = syntax->usage_status;
    argp_parse(&argp, argc, argv, syntax->operand_count == NMT_OPERANDS_COMMAND ? ARGP_IN_ORDER : 0,
               NULL, &parse);
    if (syntax->level && nmt_meters[settings->trace.level]->figures & NMT_FIGURE_SAMPLES &&
        settings->trace.max_overhead <= 0)
        settings->trace.max_overhead = syntax->sampling_budget;
    nmt_defaults_complete(&settings->trace,
                          syntax->groups & NMT_OPTIONS_FILTER && !settings->operands[0]);
    settings->service.final_snapshot_path = settings->snapshot_path;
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
    g_clear_pointer(&settings->limits.ignored, g_ptr_array_unref);
    nmt_filter_clear(&settings->trace.filter);
    nmt_user_clear(&settings->user);
    nmt_debug_sources_clear(&settings->debug);
}

bool nmt_settings_prepare(struct nmt_settings *settings, GError **error)
{
    const char *paths[] = {settings->snapshot_path, settings->report_path,
                           settings->service.record_path, settings->rules_path};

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

/* A number is a PID even if a file has that name. */
pid_t nmt_settings_pid_or_file(const struct nmt_settings *settings, const char *kinds)
{
    const char *operand = settings->operands[0];
    uint64_t pid;

    if (nmt_parse_count(operand, 1, INT32_MAX, &pid, NULL))
        return (pid_t)pid;
    if (access(operand, F_OK) != 0) {
        nmt_say("'%s' is not a PID, and there is no %s of that name", operand, kinds);
        exit(NMT_EXIT_USAGE);
    }
    return 0;
}
