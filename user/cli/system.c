#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/session.h"

static const struct nmt_syntax syntax = {
    NULL,
    "Trace every process, present and future, until Ctrl-C or --duration, then report. Needs root. "
    "At levels detail and summary, every process on the host pays for the probes unless a filter "
    "narrows them.",
    0,
    NMT_OPTIONS_REPORT | NMT_OPTIONS_VIEWS | NMT_OPTIONS_TARGET | NMT_OPTIONS_TRACE |
        NMT_OPTIONS_FILTER | NMT_OPTIONS_SERVICE,
    .usage_status = NMT_EXIT_USAGE};

static int trace_system(struct nmt_settings *settings)
{
    g_autoptr(GError) error = NULL;
    struct nmt_session session;

    nmt_session_begin(&session, settings, false);
    session.trims = true;
    if (!nmt_settings_prepare(settings, &error) || !nmt_session_start(&session, NULL, &error))
        return nmt_say_error(error, NMT_EXIT_FAILED);
    nmt_session_announce(&session, 0,
                         nmt_filter_is_empty(&settings->trace.filter)
                             ? "and all to come"
                             : "and all that come to match");
    return nmt_session_finish(&session, stdout) ? 0 : NMT_EXIT_FAILED;
}

int nmt_command_system(int argc, char **argv)
{
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    int status = trace_system(&settings);
    nmt_settings_clear(&settings);
    return status;
}
