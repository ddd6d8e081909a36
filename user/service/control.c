#include "service/control.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/units.h"
#include "session/baselines.h"
#include "snapshot/storage.h"

#define MAX_CLIENTS 64
#define MAX_REQUEST_BYTES 64
#define PATIENCE_SECONDS 10

const char *const nmt_verb_names[] = {"knows",      "snapshot", "baseline", "diff",
                                      "statistics", "shutdown", NULL};

struct nmt_control {
    struct nmt_mailbox *mailbox;
    bool is_system;
    char *path;
    struct evconnlistener *listener;
    GQueue clients; /* oldest first */
    struct nmt_baselines baselines;
};

struct client {
    struct nmt_control *control;
    struct bufferevent *connection;
    enum nmt_verb verb;
    bool has_asked;
};

char *nmt_control_directory(uid_t owner)
{
    return owner ? g_strdup_printf("/run/user/%u/nmtrace", owner) : g_strdup("/run/nmtrace");
}

static void dismiss(struct client *client)
{
    g_queue_remove(&client->control->clients, client);
    bufferevent_free(client->connection);
    g_free(client);
}

static void on_sent(G_GNUC_UNUSED struct bufferevent *connection, void *client)
{
    dismiss(client);
}

static void on_trouble(G_GNUC_UNUSED struct bufferevent *connection, G_GNUC_UNUSED short what,
                       void *client)
{
    dismiss(client);
}

static void reply(struct client *client, const char *line)
{
    bool lingers = client->verb == NMT_VERB_SHUTDOWN && g_str_equal(line, "ok");

    evbuffer_add_printf(bufferevent_get_output(client->connection), "%s\n", line);
    bufferevent_setcb(client->connection, NULL, lingers ? NULL : on_sent, on_trouble, client);
}

static void reply_part(struct client *client, const void *bytes, uint64_t size)
{
    bufferevent_write(client->connection, &size, sizeof(size));
    bufferevent_write(client->connection, bytes, size);
}

/* `old` may be NULL. */
static void reply_snapshots(struct client *client, const struct nmt_snapshot *old,
                            const struct nmt_snapshot *new)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) first = old ? nmt_snapshot_encode(old, &error) : NULL;
    g_autoptr(GBytes) second = error ? NULL : nmt_snapshot_encode(new, &error);

    reply(client, error ? error->message : "ok");
    if (first && second)
        reply_part(client, g_bytes_get_data(first, NULL), g_bytes_get_size(first));
    if (second)
        reply_part(client, g_bytes_get_data(second, NULL), g_bytes_get_size(second));
}

static void reply_diff(struct client *client, const struct nmt_request *request)
{
    struct nmt_snapshot *whole = nmt_baselines_find(&client->control->baselines, request->pid);
    struct nmt_snapshot *baseline =
        whole ? nmt_baseline_narrow(whole, request->pid, request->snapshot) : NULL;

    if (baseline && (baseline->processes->len || !request->pid))
        reply_snapshots(client, baseline, request->snapshot);
    else
        reply(client, "No baseline for comparison; take one with the word baseline");
    nmt_snapshot_free(baseline);
    nmt_snapshot_free(whole);
}

static void on_answer(const struct nmt_request *request)
{
    struct client *client = request->data;
    const char *scope = client->control->is_system ? "system" : "process";
    g_autofree char *statistics = request->statistics ? json_dumps(request->statistics, 0) : NULL;

    if (!request->is_known)
        reply(client, "no");
    else if (client->verb == NMT_VERB_SNAPSHOT)
        reply_snapshots(client, NULL, request->snapshot);
    else if (client->verb == NMT_VERB_DIFF)
        reply_diff(client, request);
    else
        reply(client, "ok");
    if (request->is_known && client->verb == NMT_VERB_BASELINE)
        nmt_baselines_add(&client->control->baselines, request->pid, request->snapshot);
    if (request->is_known && client->verb == NMT_VERB_KNOWS)
        reply_part(client, scope, strlen(scope));
    if (statistics)
        reply_part(client, statistics, strlen(statistics));
}

static void ask(struct client *client, const char *line)
{
    static const enum nmt_question questions[] = {NMT_ASK_KNOWS,      NMT_ASK_SNAPSHOT,
                                                  NMT_ASK_SNAPSHOT,   NMT_ASK_SNAPSHOT,
                                                  NMT_ASK_STATISTICS, NMT_ASK_SHUTDOWN};
    g_auto(GStrv) words = g_strsplit(line, " ", 3);
    static const char *const extras[] = {"heap", "peek", NULL};
    unsigned peeks = 0;
    unsigned verb;
    uint64_t pid;

    /* Nothing may dismiss the client while a request refers to it. */
    client->has_asked = true;
    bufferevent_disable(client->connection, EV_READ);
    if (g_strv_length(words) < 2 ||
        (words[2] && !nmt_parse_choice(words[2], extras, &peeks, NULL)) ||
        !nmt_parse_choice(words[0], nmt_verb_names, &verb, NULL) ||
        !nmt_parse_count(words[1], 1, INT32_MAX, &pid, NULL)) {
        reply(client, "the tracer does not understand the request; use its own nmtrace ctl");
        return;
    }
    client->verb = verb;
    unsigned census = (words[2] ? NMT_QUERY_CENSUS : 0) | (peeks ? NMT_QUERY_PEEK : 0);
    nmt_mailbox_post(
        client->control->mailbox,
        (struct nmt_request){
            .question = questions[verb],
            .pid = (pid_t)pid == getpid() ? 0 : (pid_t)pid,
            .parts = census | (verb == NMT_VERB_SNAPSHOT ? NMT_QUERY_ALL : NMT_QUERY_BASELINE),
            .answered = on_answer,
            .data = client});
}

static void on_readable(struct bufferevent *connection, void *client)
{
    struct evbuffer *input = bufferevent_get_input(connection);
    g_autofree char *request = evbuffer_readln(input, NULL, EVBUFFER_EOL_CRLF);

    if (request || evbuffer_get_length(input) >= MAX_REQUEST_BYTES)
        ask(client, request ? request : "");
}

static int compare_to_silent(const void *client, G_GNUC_UNUSED const void *unused)
{
    return ((const struct client *)client)->has_asked;
}

static void on_connection(G_GNUC_UNUSED struct evconnlistener *listener, evutil_socket_t fd,
                          G_GNUC_UNUSED struct sockaddr *address, G_GNUC_UNUSED int length,
                          void *data)
{
    struct nmt_control *control = data;
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    const GList *silent = g_queue_find_custom(&control->clients, NULL, compare_to_silent);
    struct ucred peer;
    socklen_t size = sizeof(peer);

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (peer.uid && peer.uid != geteuid()) ||
        (control->clients.length >= MAX_CLIENTS && !silent)) {
        close(fd);
        return;
    }
    if (control->clients.length >= MAX_CLIENTS)
        dismiss(silent->data);
    struct client *client = g_new(struct client, 1);
    *client = (struct client){
        .control = control,
        .connection = bufferevent_socket_new(control->mailbox->events, fd, BEV_OPT_CLOSE_ON_FREE)};
    g_queue_push_tail(&control->clients, client);
    bufferevent_setcb(client->connection, on_readable, NULL, on_trouble, client);
    bufferevent_setwatermark(client->connection, EV_READ, 0, MAX_REQUEST_BYTES);
    bufferevent_set_timeouts(client->connection, &patience, &patience);
    bufferevent_enable(client->connection, EV_READ);
}

struct nmt_control *nmt_control_open(struct nmt_mailbox *mailbox, bool is_system, GError **error)
{
    g_autofree char *directory = nmt_control_directory(geteuid());
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct nmt_control *control = g_new0(struct nmt_control, 1);

    /* Tracers in different PID namespaces may share the directory. */
    g_snprintf(address.sun_path, sizeof(address.sun_path), "%s/%d-%08x.sock", directory, getpid(),
               g_random_int());
    if (mkdir(directory, 0700) == 0 || errno == EEXIST)
        control->listener = evconnlistener_new_bind(
            mailbox->events, on_connection, control, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
            MAX_CLIENTS, (struct sockaddr *)&address, sizeof(address));
    if (!control->listener) {
        nmt_fail_errno(error, "cannot make a socket in %s", directory);
        g_free(control);
        return NULL;
    }
    chmod(address.sun_path, 0600);
    control->mailbox = mailbox;
    control->is_system = is_system;
    control->path = g_strdup(address.sun_path);
    return control;
}

void nmt_control_close(struct nmt_control *control)
{
    unlink(control->path);
    evconnlistener_free(control->listener);
    while (control->clients.length)
        dismiss(g_queue_peek_head(&control->clients));
    nmt_baselines_clear(&control->baselines);
    g_free(control->path);
    g_free(control);
}
