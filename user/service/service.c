#include "service/service.h"

#include "base/output.h"
#include "service/control_client.h"
#include "service/dumps.h"
#include "service/http.h"
#include "service/recorder.h"

struct nmt_service {
    const struct nmt_service_options *options;
    const struct nmt_trace_options *trace;
    bool is_system;
    struct nmt_mailbox mailbox;
    GThread *servers;
    struct nmt_control *control;
    GError *unreachable; /* why there is none */
    struct nmt_http *http;
    struct nmt_recorder *recorder;
    struct nmt_dumps *dumps;
    bool recording_failed;
};

G_GNUC_PRINTF(2, 3) static void say(const struct nmt_service *service, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    service->options->say(message);
}

static char *dump_directory(const struct nmt_service_options *options)
{
    const char *neighbour =
        options->final_snapshot_path ? options->final_snapshot_path : options->record_path;

    if (options->snapshot_directory)
        return g_strdup(options->snapshot_directory);
    return neighbour && !g_str_has_prefix(neighbour, "/dev/") ? g_path_get_dirname(neighbour)
                                                              : g_strdup(".");
}

static bool open_parts(struct nmt_service *service, const char *directory, GError **error)
{
    const struct nmt_service_options *options = service->options;
    g_autofree char *trial = g_build_filename(directory, "nmtrace.nmt", NULL);

    if ((options->snapshot_directory || service->trace->rss_alarm) &&
        !nmt_output_check(trial, error))
        return false;
    if (options->listen_address) {
        service->http = nmt_http_open(&service->mailbox, options->listen_address, error);
        if (!service->http)
            return false;
    }
    if (options->record_path) {
        service->recorder = nmt_recorder_open(options->record_path, options->record_max_bytes,
                                              service->trace->interval, error);
        if (!service->recorder)
            return false;
    }
    nmt_control_sweep();
    service->control =
        nmt_control_open(&service->mailbox, service->is_system, &service->unreachable);
    return true;
}

static void *serve(void *events)
{
    event_base_loop(events, EVLOOP_NO_EXIT_ON_EMPTY);
    return NULL;
}

struct nmt_service *nmt_service_open(const struct nmt_service_options *options,
                                     const struct nmt_trace_options *trace, bool is_system,
                                     GError **error)
{
    struct nmt_service *service = g_new(struct nmt_service, 1);
    g_autofree char *directory = dump_directory(options);

    *service = (struct nmt_service){.options = options,
                                    .trace = trace,
                                    .is_system = is_system,
                                    .dumps = nmt_dumps_new(directory, options->say)};
    nmt_mailbox_init(&service->mailbox);
    if (!open_parts(service, directory, error)) {
        nmt_service_finish(service, NULL);
        g_clear_pointer(&service, nmt_service_free);
    }
    return service;
}

void nmt_service_start(struct nmt_service *service)
{
    if (service->unreachable)
        say(service, "warning: ctl will not reach this tracer: %s", service->unreachable->message);
    if (service->http)
        say(service, "listening on http://%s/metrics", nmt_http_address(service->http));
    service->servers = g_thread_new("serve", serve, service->mailbox.events);
}

/* Few want a file for each exit unasked, but nobody wants to have missed an OOM kill. */
static bool wants_dump(const struct nmt_service *service, enum nmt_alarm_cause cause)
{
    bool is_saved_anyway =
        service->options->final_snapshot_path && !service->is_system && !service->trace->follow;

    return cause == NMT_ALARM_RSS || service->options->snapshot_directory ||
           (cause == NMT_ALARM_OOM_KILL && !is_saved_anyway);
}

static void answer_alarms(struct nmt_service *service, struct nmt_tracer *tracer)
{
    static const char *const reasons[] = {[NMT_ALARM_RSS] = "rss",
                                          [NMT_ALARM_OOM_KILL] = "oom",
                                          [NMT_ALARM_CRASH] = "killed",
                                          [NMT_ALARM_EXIT] = "exit"};

    for (struct nmt_alarm alarm; nmt_tracer_take_alarm(tracer, &alarm);)
        if (!service->options->never_dumps && wants_dump(service, alarm.cause))
            nmt_dumps_save(service->dumps, tracer, alarm.pid, reasons[alarm.cause]);
}

bool nmt_service_tend(struct nmt_service *service, struct nmt_tracer *tracer)
{
    g_autoptr(GError) error = NULL;

    if (service->recorder && !nmt_recorder_tend(service->recorder, tracer, &error)) {
        service->recording_failed = true;
        say(service, "the recording has stopped, and tracing goes on: %s", error->message);
    }
    answer_alarms(service, tracer);
    return nmt_mailbox_answer(&service->mailbox, tracer, service->trace);
}

void nmt_service_save_snapshot(struct nmt_service *service, struct nmt_tracer *tracer)
{
    nmt_dumps_save(service->dumps, tracer, 0, "signal");
}

bool nmt_service_finish(struct nmt_service *service, struct nmt_tracer *tracer)
{
    g_autoptr(GError) error = NULL;

    if (tracer)
        answer_alarms(service, tracer);
    if (service->recorder &&
        !nmt_recorder_close(g_steal_pointer(&service->recorder), tracer, &error))
        say(service, "the recording lacks its end: %s", error->message);
    return nmt_dumps_free(g_steal_pointer(&service->dumps)) && !error && !service->recording_failed;
}

void nmt_service_free(struct nmt_service *service)
{
    if (service->servers) {
        event_base_loopexit(service->mailbox.events, &(struct timeval){.tv_usec = 1000});
        g_thread_join(service->servers);
    }
    g_clear_pointer(&service->http, nmt_http_close);
    g_clear_pointer(&service->control, nmt_control_close);
    g_clear_error(&service->unreachable);
    nmt_mailbox_clear(&service->mailbox);
    g_free(service);
}
