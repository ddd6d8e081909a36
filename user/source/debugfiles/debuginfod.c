#include "source/debugfiles/debuginfod.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "binary/elf_file.h"

#define CLIENT "debuginfod-find"
#define STALL_SECONDS "10"
#define MAX_BYTES "8589934592"
#define SPACES " \t\r\n"

char *nmt_debuginfod_parse_urls(const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, SPACES ",", -1);
    g_autoptr(GString) urls = g_string_new(NULL);

    for (char **word = words; *word; word++) {
        const char *scheme = g_uri_peek_scheme(*word);

        if (!**word)
            continue;
        if (!scheme ||
            !g_strv_contains((const char *const[]){"http", "https", "file", NULL}, scheme)) {
            nmt_fail(error, EINVAL, "'%s' does not begin with http://, https:// or file://", *word);
            return NULL;
        }
        g_string_append_printf(urls, "%s%s%s", urls->len ? " " : "", scheme,
                               *word + strlen(scheme));
    }
    if (!urls->len)
        nmt_fail(error, EINVAL, "the value is empty; give a server's URL");
    return urls->len ? g_strdup(urls->str) : NULL;
}

static char **environment_for(const struct nmt_debuginfod *client, unsigned seconds)
{
    g_autofree char *most_time = g_strdup_printf("%u", seconds);
    char **environment = g_get_environ();

    environment = g_environ_setenv(environment, "DEBUGINFOD_URLS", client->urls, TRUE);
    environment = g_environ_setenv(environment, "DEBUGINFOD_MAXTIME", most_time, TRUE);
    environment = g_environ_setenv(environment, "DEBUGINFOD_RETRY_LIMIT", "0", FALSE);
    environment = g_environ_setenv(environment, "DEBUGINFOD_TIMEOUT", STALL_SECONDS, FALSE);
    environment = g_environ_setenv(environment, "DEBUGINFOD_MAXSIZE", MAX_BYTES, FALSE);
    return g_environ_setenv(environment, "LC_ALL", "C", TRUE);
}

/* For a client that misses its own limit, as it does while a name is being resolved. */
static void set_alarm(void *seconds)
{
    alarm(GPOINTER_TO_UINT(seconds) + 1);
}

static void explain_failure(const struct nmt_debuginfod *client, char *complaint, GError **error)
{
    const char *colon = strrchr(g_strchomp(complaint), ':');
    const char *reason = colon ? colon + 1 + (colon[1] == ' ') : complaint;

    if (!client->patience)
        nmt_fail(error, ETIME, "the time for debuginfod is up; --debuginfod-timeout gives it more");
    else if (g_str_equal(reason, "No such file or directory"))
        nmt_fail(error, ENOENT, "debuginfod does not have it");
    else if (g_str_equal(reason, "Timer expired"))
        nmt_fail(error, ETIME, "debuginfod is too slow to answer");
    else
        nmt_fail(error, EIO, "debuginfod failed: %s", *reason ? reason : CLIENT " gave no reason");
}

/* A wrong file would otherwise be served from the cache for days. */
static bool verify(const char *path, const char *build_id, GError **error)
{
    struct nmt_elf_file *file = nmt_elf_file_open(nmt_file_open_regular(AT_FDCWD, path), NULL);
    bool is_whole = file && elf_nextscn(file->elf, NULL);
    bool is_right = is_whole && g_strcmp0(file->build_id, build_id) == 0;

    if (!is_whole)
        nmt_fail(error, EBADMSG, "what debuginfod sent is no whole ELF file");
    else if (!is_right)
        nmt_fail(error, EBADMSG, "what debuginfod sent is from another build, with build id %s",
                 file->build_id ? file->build_id : "none");
    if (!is_right)
        unlink(path);
    nmt_elf_file_free(file);
    return is_right;
}

char *nmt_debuginfod_fetch(struct nmt_debuginfod *client, const char *build_id, GError **error)
{
    unsigned seconds = (unsigned)MIN(
        client->patience / NMT_SECOND + (client->patience % NMT_SECOND != 0), INT32_MAX);
    g_auto(GStrv) environment = environment_for(client, MAX(seconds, 1));
    const char *command[] = {CLIENT, "debuginfo", build_id, NULL};
    uint64_t began = nmt_clock_now();
    g_autoptr(GError) failure = NULL;
    g_autofree char *path = NULL;
    g_autofree char *complaint = NULL;
    int status;

    if (!g_spawn_sync(NULL, (char **)command, environment, G_SPAWN_SEARCH_PATH, set_alarm,
                      GUINT_TO_POINTER(seconds), &path, &complaint, &status, &failure)) {
        nmt_fail(error, ENOEXEC, "--debuginfod needs " CLIENT ", from the package debuginfod: %s",
                 failure->message);
        return NULL;
    }
    client->patience = nmt_excess(client->patience, nmt_clock_now() - began);
    if (status)
        explain_failure(client, complaint, error);
    return !status && verify(g_strchomp(path), build_id, error) ? g_steal_pointer(&path) : NULL;
}
