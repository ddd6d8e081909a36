#include "service/http.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>

#include "export/report.h"
#include "service/listen.h"

#define HTTP_FORBIDDEN_HOST 403
#define PATIENCE_SECONDS 10
#define MAX_HEADER_BYTES 8192
#define MAX_WAITING 64
/* Slow readers each keep an answer in memory. */
#define MAX_BYTES_IN_FLIGHT (256 * NMT_MIB)
/* A connection has up to two; each holds a descriptor, which tracing needs too. */
#define MAX_LOOP_EVENTS 512
/* An answer is used again for this many times what it took, so clients cannot keep us busy. */
#define REUSE_FACTOR 10

static const struct {
    const char *path;
    const char *format;
    unsigned parts;
} routes[] = {{"/metrics", "openmetrics", NMT_QUERY_READING_IF_CHANGED},
              {"/snapshot", "json", NMT_QUERY_ALL},
              {"/debug/pprof/heap", "pprof", NMT_QUERY_READING_IF_CHANGED | NMT_QUERY_SITES}};

struct page {
    struct nmt_http *http;
    const struct nmt_format *format;
    unsigned parts;
    GQueue waiting; /* struct evhttp_request */

    GBytes *body;
    struct event *expiry;
};

struct nmt_http {
    struct nmt_mailbox *mailbox;
    struct evhttp *server;
    struct evconnlistener *listener;
    struct event *reopening;
    char *address;
    char *given_address;
    uint64_t *bytes_in_flight; /* a GRcBox: the last body may be let go after we are */
    struct page pages[G_N_ELEMENTS(routes)];
};

struct flight {
    GBytes *body;
    uint64_t *bytes_in_flight;
};

static void on_body_sent(G_GNUC_UNUSED const void *bytes, size_t size, void *data)
{
    struct flight *flight = data;

    *flight->bytes_in_flight -= size;
    g_rc_box_release(flight->bytes_in_flight);
    g_bytes_unref(flight->body);
    g_free(flight);
}

static void send_page(const struct page *page, struct evhttp_request *request)
{
    if (*page->http->bytes_in_flight > MAX_BYTES_IN_FLIGHT) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, "Other clients are slow to read");
        return;
    }
    size_t size;
    const void *bytes = g_bytes_get_data(page->body, &size);
    struct flight flight = {g_bytes_ref(page->body), g_rc_box_acquire(page->http->bytes_in_flight)};

    *flight.bytes_in_flight += size;
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      page->format->media_type);
    evhttp_add_header(evhttp_request_get_output_headers(request), "X-Content-Type-Options",
                      "nosniff");
    evbuffer_add_reference(evhttp_request_get_output_buffer(request), bytes, size, on_body_sent,
                           g_memdup2(&flight, sizeof(flight)));
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static GBytes *render(const struct nmt_format *format, const struct nmt_snapshot *snapshot)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);

    format->write_report(stream, snapshot,
                         &(struct nmt_report_options){.scale = 1, .grouping = NMT_BY_NOTHING});
    fclose(stream);
    return g_bytes_new_take(bytes, size);
}

static void on_expiry(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    g_clear_pointer(&((struct page *)data)->body, g_bytes_unref);
}

static void on_answer(const struct nmt_request *answered)
{
    struct page *page = answered->data;
    uint64_t started = nmt_clock_now();

    page->body = render(page->format, answered->snapshot);
    uint64_t microseconds = (answered->cost + nmt_clock_now() - started) * REUSE_FACTOR / 1000;
    evtimer_add(page->expiry, (&(struct timeval){(time_t)(microseconds / G_USEC_PER_SEC),
                                                 (suseconds_t)(microseconds % G_USEC_PER_SEC)}));
    while (page->waiting.length)
        send_page(page, g_queue_pop_head(&page->waiting));
}

/*
 * A web page can rebind its own name to loopback and then read from us, but its requests still
 * carry that name. Browsers always send one. On other addresses, any name may be meant for us.
 */
static bool refuse_foreign_host(const struct nmt_http *http, struct evhttp_request *request)
{
    const char *host = evhttp_find_header(evhttp_request_get_input_headers(request), "Host");

    if (!host || !nmt_listen_is_loopback(http->address) ||
        nmt_listen_is_own_host(host, http->given_address))
        return false;
    evhttp_send_error(request, HTTP_FORBIDDEN_HOST,
                      "Ask for localhost, an address, or the name given to --listen");
    return true;
}

static void on_request(struct evhttp_request *request, void *data)
{
    struct page *page = data;

    if (refuse_foreign_host(page->http, request))
        return;
    if (page->body) {
        send_page(page, request);
    } else if (page->waiting.length == MAX_WAITING) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, "Too many requests are waiting");
    } else {
        g_queue_push_tail(&page->waiting, request);
        if (page->waiting.length == 1)
            nmt_mailbox_post(page->http->mailbox, (struct nmt_request){.question = NMT_ASK_SNAPSHOT,
                                                                       .parts = page->parts,
                                                                       .answered = on_answer,
                                                                       .data = page});
    }
}

static void on_other_request(struct evhttp_request *request, void *http)
{
    if (refuse_foreign_host(http, request))
        return;
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain");
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "nmtrace serves:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", routes[i].path);
    evhttp_send_reply(request,
                      g_str_equal(evhttp_request_get_uri(request), "/") ? HTTP_OK : HTTP_NOTFOUND,
                      NULL, NULL);
}

static void accept_if_room(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    const struct nmt_http *http = data;

    if (event_base_get_num_events(http->mailbox->events, EVENT_BASE_COUNT_ADDED) <
        MAX_LOOP_EVENTS) {
        evconnlistener_enable(http->listener);
    } else {
        evconnlistener_disable(http->listener);
        evtimer_add(http->reopening, &(struct timeval){.tv_usec = G_USEC_PER_SEC / 10});
    }
}

static struct bufferevent *on_connection(struct event_base *events, void *http)
{
    accept_if_room(-1, 0, http);
    return bufferevent_socket_new(events, -1, 0);
}

struct nmt_http *nmt_http_open(struct nmt_mailbox *mailbox, const char *address, GError **error)
{
    char *bound = NULL;
    int fd = nmt_listen(address, &bound, error);
    if (fd < 0)
        return NULL;

    struct nmt_http *http = g_new(struct nmt_http, 1);
    *http = (struct nmt_http){
        .mailbox = mailbox,
        .server = evhttp_new(mailbox->events),
        .listener = evconnlistener_new(mailbox->events, NULL, NULL,
                                       LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd),
        .reopening = evtimer_new(mailbox->events, accept_if_room, http),
        .address = bound,
        .given_address = g_strdup(address),
        .bytes_in_flight = g_rc_box_new0(uint64_t)};
    evhttp_set_timeout(http->server, PATIENCE_SECONDS);
    evhttp_set_max_headers_size(http->server, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http->server, 0);
    evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET);
    evhttp_set_bevcb(http->server, on_connection, http);
    evhttp_set_gencb(http->server, on_other_request, http);
    evhttp_bind_listener(http->server, http->listener);
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        struct page *page = &http->pages[i];

        *page = (struct page){.http = http,
                              .format = nmt_format_find(routes[i].format, NULL),
                              .parts = routes[i].parts,
                              .expiry = evtimer_new(mailbox->events, on_expiry, page)};
        evhttp_set_cb(http->server, routes[i].path, on_request, page);
    }
    return http;
}

void nmt_http_close(struct nmt_http *http)
{
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        while (http->pages[i].waiting.length)
            evhttp_send_error(g_queue_pop_head(&http->pages[i].waiting), HTTP_SERVUNAVAIL,
                              "The trace has ended");
        event_free(http->pages[i].expiry);
        g_bytes_unref(http->pages[i].body);
    }
    event_free(http->reopening);
    evhttp_free(http->server);
    g_rc_box_release(http->bytes_in_flight);
    g_free(http->address);
    g_free(http->given_address);
    g_free(http);
}

const char *nmt_http_address(const struct nmt_http *http)
{
    return http->address;
}
