#include "service/listen.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>

#include "base/files.h"
#include "base/units.h"

bool nmt_listen_parse(const char *text, char **host, char **port, GError **error)
{
    const char *colon = strrchr(text, ':');
    g_autofree char *name = g_strstrip(g_strndup(text, colon ? (size_t)(colon - text) : 0));
    bool bracketed = *name == '[' && g_str_has_suffix(name, "]");
    uint64_t number;

    if (!nmt_parse_count(colon ? colon + 1 : text, 0, UINT16_MAX, &number, NULL) ||
        (!bracketed && strpbrk(name, ":/ ")))
        return nmt_fail(error, EINVAL, "'%s' is not PORT, HOST:PORT or [IPv6]:PORT", text);
    *host = bracketed ? g_strndup(name + 1, strlen(name) - 2)
                      : g_strdup(*name && g_ascii_strcasecmp(name, "localhost") != 0 ? name
                                                                                     : "127.0.0.1");
    *port = g_strdup_printf("%u", (unsigned)number);
    return true;
}

static char *address_of(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof(address);
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";

    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return strchr(host, ':') ? g_strdup_printf("[%s]:%s", host, port)
                             : g_strdup_printf("%s:%s", host, port);
}

int nmt_listen(const char *text, char **bound, GError **error)
{
    g_autofree char *host = NULL;
    g_autofree char *port = NULL;
    struct addrinfo *found;

    if (!nmt_listen_parse(text, &host, &port, error))
        return -1;
    int failure = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure) {
        nmt_fail(error, EINVAL, "cannot listen on %s: %s", text, gai_strerror(failure));
        return -1;
    }
    NMT_AUTOCLOSE int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listening =
        (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
         bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) ||
        nmt_fail_errno(error, "cannot listen on %s", text);
    freeaddrinfo(found);
    if (!listening)
        return -1;
    *bound = address_of(fd);
    return g_steal_fd(&fd);
}

static bool is_address(const char *name)
{
    struct in6_addr address;

    return inet_pton(AF_INET, name, &address) == 1 || inet_pton(AF_INET6, name, &address) == 1;
}

bool nmt_listen_is_loopback(const char *bound)
{
    return g_str_has_prefix(bound, "127.") || g_str_has_prefix(bound, "[::1]") ||
           g_str_has_prefix(bound, "[::ffff:127.");
}

/* The host of "NAME:PORT" or "[ADDRESS]:PORT", in lower case and without a final dot. */
static char *host_of(const char *text)
{
    g_autofree char *clean = g_strstrip(g_ascii_strdown(text, -1));
    bool bracketed = *clean == '[';
    size_t length = strcspn(clean + bracketed, bracketed ? "]" : ":");

    return g_strndup(clean + bracketed, length - (length && clean[bracketed + length - 1] == '.'));
}

bool nmt_listen_is_own_host(const char *header, const char *listen_text)
{
    g_autofree char *name = host_of(header);
    g_autofree char *given = host_of(strchr(listen_text, ':') ? listen_text : "");

    return is_address(name) || g_str_equal(name, "localhost") ||
           g_str_has_suffix(name, ".localhost") || g_str_equal(name, given);
}
