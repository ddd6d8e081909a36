#include "service/control_client.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"

#define KNOWS_PATIENCE_SECONDS 15
#define PATIENCE_SECONDS 300
#define MAX_REPLY_BYTES (600 * NMT_MIB)

static int connect_to(const char *path, int seconds)
{
    NMT_AUTOCLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval patience = {.tv_sec = seconds};

    g_strlcpy(address.sun_path, path, sizeof(address.sun_path));
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    return connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 ? g_steal_fd(&fd) : -1;
}

static GBytes *exchange(const char *path, enum nmt_verb verb, pid_t pid, const char *extra,
                        GError **error)
{
    NMT_AUTOCLOSE int fd =
        connect_to(path, verb == NMT_VERB_KNOWS ? KNOWS_PATIENCE_SECONDS : PATIENCE_SECONDS);
    g_autofree char *request = g_strdup_printf("%s %d%s\n", nmt_verb_names[verb], pid, extra);
    g_autoptr(GByteArray) reply = g_byte_array_new();
    uint8_t buffer[65536];
    ssize_t count = fd < 0 ? -1 : send(fd, request, strlen(request), MSG_NOSIGNAL);

    while (count > 0 && reply->len < MAX_REPLY_BYTES &&
           (count = read(fd, buffer, sizeof(buffer))) > 0)
        g_byte_array_append(reply, buffer, (guint)count);
    if (count >= 0)
        return g_byte_array_free_to_bytes(g_steal_pointer(&reply));
    if (errno == EAGAIN)
        nmt_fail(error, ETIMEDOUT, "the tracer at %s does not answer; it may be stopped", path);
    else
        nmt_fail_errno(error, "cannot reach the tracer at %s", path);
    return NULL;
}

GPtrArray *nmt_control_ask(const char *path, enum nmt_verb verb, pid_t pid,
                           const struct nmt_census_options *census, GError **error)
{
    const char *extra = !census || !census->is_wanted ? "" : census->peeks ? " peek" : " heap";
    g_autoptr(GBytes) reply = exchange(path, verb, pid, extra, error);
    if (!reply)
        return NULL;

    size_t size;
    const char *bytes = g_bytes_get_data(reply, &size);
    const char *line_end = size ? memchr(bytes, '\n', size) : NULL;
    g_autofree char *line = line_end ? g_strndup(bytes, (size_t)(line_end - bytes)) : NULL;
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    size_t next = line_end ? (size_t)(line_end - bytes) + 1 : 0;
    for (uint64_t length; line && size - next >= sizeof(length); next += length) {
        memcpy(&length, bytes + next, sizeof(length));
        if (length > size - next - sizeof(length))
            break;
        next += sizeof(length);
        g_ptr_array_add(parts, g_bytes_new_from_bytes(reply, next, length));
    }
    guint expected =
        verb == NMT_VERB_DIFF ? 2 : verb != NMT_VERB_BASELINE && verb != NMT_VERB_SHUTDOWN;
    if (line && g_str_equal(line, "no"))
        nmt_fail(error, ESRCH, "process %d is no longer traced", pid);
    else if (line && !g_str_equal(line, "ok"))
        nmt_fail(error, EINVAL, "%s", line);
    else if (!line || parts->len != expected)
        nmt_fail(error, ECONNRESET, "the tracer ended, or was too busy, before it had answered");
    else
        return g_steal_pointer(&parts);
    return NULL;
}

static GStrv sockets_in(const char *directories)
{
    g_autofree char *pattern = g_strconcat(directories, "/*.sock", NULL);
    glob_t found = {0};
    GStrv paths =
        glob(pattern, 0, NULL, &found) == 0 ? g_strdupv(found.gl_pathv) : g_new0(char *, 1);

    globfree(&found);
    return paths;
}

static pid_t owner_of(const char *path)
{
    return (pid_t)g_ascii_strtoll(strrchr(path, '/') + 1, NULL, 10);
}

void nmt_control_sweep(void)
{
    g_autofree char *directory = nmt_control_directory(geteuid());
    g_auto(GStrv) paths = sockets_in(directory);

    for (char **path = paths; *path; path++) {
        if (kill(owner_of(*path), 0) == 0)
            continue;
        NMT_AUTOCLOSE int fd = connect_to(*path, 1);
        if (fd < 0 && errno == ECONNREFUSED)
            unlink(*path);
    }
}

static void clear_address(void *address)
{
    g_free(((struct nmt_tracer_address *)address)->path);
}

/* `silence` gets the error of a tracer that did not answer in time. */
static void find_in(const char *directories, pid_t pid, GArray *found, GError **silence)
{
    g_auto(GStrv) paths = sockets_in(directories);

    for (char **path = paths; *path; path++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) parts = nmt_control_ask(*path, NMT_VERB_KNOWS, pid, NULL, &error);
        g_autoptr(GBytes) system = g_bytes_new_static("system", strlen("system"));

        if (parts) {
            struct nmt_tracer_address address = {g_strdup(*path), owner_of(*path),
                                                 g_bytes_equal(parts->pdata[0], system)};

            g_array_append_val(found, address);
        } else if (g_error_matches(error, NMT_ERROR, ETIMEDOUT) && !*silence) {
            *silence = g_steal_pointer(&error);
        }
    }
}

/* A tracer's own pid is the closest, and a trace of the system the loosest. */
static int closeness(const struct nmt_tracer_address *address, pid_t pid)
{
    return address->pid == pid ? 2 : !address->is_system;
}

static bool choose(GArray *found, pid_t pid, struct nmt_tracer_address *address, GError **error)
{
    struct nmt_tracer_address *best = &g_array_index(found, struct nmt_tracer_address, 0);
    const struct nmt_tracer_address *rival = NULL;

    for (struct nmt_tracer_address *other = best + 1;
         other < &g_array_index(found, struct nmt_tracer_address, found->len); other++) {
        if (closeness(other, pid) > closeness(best, pid)) {
            best = other;
            rival = NULL;
        } else if (closeness(other, pid) == closeness(best, pid)) {
            rival = other;
        }
    }
    if (rival)
        return nmt_fail(
            error, EINVAL,
            "tracers %d and %d both watch process %d; give the tracer's own PID instead", best->pid,
            rival->pid, pid);
    *address = *best;
    best->path = NULL;
    return true;
}

bool nmt_control_find(pid_t pid, struct nmt_tracer_address *address, GError **error)
{
    g_autofree char *own = nmt_control_directory(geteuid());
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct nmt_tracer_address));
    g_autoptr(GError) silence = NULL;

    g_array_set_clear_func(found, clear_address);
    find_in(own, pid, found, &silence);
    if (!found->len && !geteuid())
        find_in("/run/user/*/nmtrace", pid, found, &silence);
    if (found->len)
        return choose(found, pid, address, error);
    if (silence)
        return nmt_fail(error, ETIMEDOUT, "%s", silence->message);
    if (geteuid())
        return nmt_fail(error, EACCES,
                        "no tracer of yours is watching process %d; asking root's needs root "
                        "privilege: run it with sudo",
                        pid);
    return nmt_fail(error, ESRCH,
                    "no tracer is watching process %d; start one with nmtrace attach %d", pid, pid);
}
