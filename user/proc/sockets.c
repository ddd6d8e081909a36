/*
 * Taking a copy of a socket with pidfd_getfd would be simpler, but moves it to the tracer's network
 * class and priority. So this asks sock_diag, as ss does.
 */
#include "proc/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/threads.h"

#define REPLY_BYTES (32 * NMT_KIB)
#define STATES_WITH_DATA (~(1U << TCP_TIME_WAIT | 1U << TCP_SYN_RECV | 1U << TCP_LISTEN))

static int open_diag(void)
{
    return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* On a thread of its own, which ends in that namespace. */
static void *open_diag_within(void *data)
{
    int *fd = data;

    *fd = setns(*fd, CLONE_NEWNET) == 0 ? open_diag() : -1;
    return NULL;
}

static int open_diag_of(int view)
{
    NMT_AUTOCLOSE int space = openat(view, "ns/net", O_RDONLY | O_CLOEXEC);
    struct stat theirs;
    struct stat ours;
    int fd = space;

    if (space < 0 || fstat(space, &theirs) != 0 || stat("/proc/thread-self/ns/net", &ours) != 0)
        return -1;
    if (theirs.st_ino == ours.st_ino)
        return open_diag();
    GThread *thread = nmt_thread_start("netns", open_diag_within, &fd, NULL);
    if (!thread)
        return -1;
    g_thread_join(thread);
    return fd;
}

static void add(struct nmt_sockets *sockets, const struct nmt_socket *socket)
{
    if (socket->bytes && socket->inode)
        g_hash_table_add(sockets->by_inode, g_memdup2(socket, sizeof(*socket)));
}

static void take_reply(struct nmt_sockets *sockets, struct nmt_socket socket,
                       const struct nlmsghdr *reply)
{
    const struct inet_diag_msg *inet = NLMSG_DATA(reply);
    const struct unix_diag_msg *local = NLMSG_DATA(reply);
    bool is_unix = socket.family == AF_UNIX;
    size_t head = NLMSG_SPACE(is_unix ? sizeof(*local) : sizeof(*inet));
    uint32_t peer = 0;
    int left = (int)reply->nlmsg_len - (int)head;
    uint32_t memory[SK_MEMINFO_VARS] = {0};

    if (left < 0)
        return;
    for (const struct rtattr *part = (const void *)((const char *)reply + head); RTA_OK(part, left);
         part = RTA_NEXT(part, left))
        if (part->rta_type == (is_unix ? UNIX_DIAG_MEMINFO : INET_DIAG_SKMEMINFO))
            memcpy(memory, RTA_DATA(part), MIN(RTA_PAYLOAD(part), sizeof(memory)));
        else if (is_unix && part->rta_type == UNIX_DIAG_PEER)
            memcpy(&peer, RTA_DATA(part), MIN(RTA_PAYLOAD(part), sizeof(peer)));
    socket.peer = peer;
    socket.inode = is_unix ? local->udiag_ino : inet->idiag_inode;
    socket.unread = (uint64_t)memory[SK_MEMINFO_RMEM_ALLOC] + memory[SK_MEMINFO_BACKLOG];
    /* What TCP has in flight is in its queue too. */
    socket.bytes =
        socket.unread + MAX(memory[SK_MEMINFO_WMEM_QUEUED], memory[SK_MEMINFO_WMEM_ALLOC]);
    if (!is_unix) {
        socket.ports[0] = ntohs(inet->id.idiag_sport);
        socket.ports[1] = ntohs(inet->id.idiag_dport);
        memcpy(&socket.addresses[0], inet->id.idiag_src, sizeof(struct in6_addr));
        memcpy(&socket.addresses[1], inet->id.idiag_dst, sizeof(struct in6_addr));
    }
    add(sockets, &socket);
}

static bool ask(int diag, struct nmt_socket kind)
{
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_req_v2 inet;
            struct unix_diag_req local;
        };
    } request = {.header = {.nlmsg_len = sizeof(request),
                            .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                            .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 .inet = {.sdiag_family = kind.family,
                          .sdiag_protocol = kind.protocol,
                          .idiag_ext = 1 << (INET_DIAG_SKMEMINFO - 1),
                          .idiag_states = STATES_WITH_DATA}};

    if (kind.family == AF_UNIX)
        request.local = (struct unix_diag_req){.sdiag_family = AF_UNIX,
                                               .udiag_states = STATES_WITH_DATA,
                                               .udiag_show = UDIAG_SHOW_MEMINFO | UDIAG_SHOW_PEER};
    return send(diag, &request, sizeof(request), 0) == sizeof(request);
}

static bool dump(struct nmt_sockets *sockets, int diag, struct nmt_socket kind)
{
    g_autofree void *buffer = g_malloc(REPLY_BYTES);

    if (diag < 0 || !ask(diag, kind))
        return false;
    for (ssize_t left; (left = recv(diag, buffer, REPLY_BYTES, 0)) > 0;) {
        for (const struct nlmsghdr *reply = buffer; NLMSG_OK(reply, left);
             reply = NLMSG_NEXT(reply, left)) {
            if (reply->nlmsg_type == NLMSG_DONE || reply->nlmsg_type == NLMSG_ERROR)
                return reply->nlmsg_type == NLMSG_DONE && *(const int *)NLMSG_DATA(reply) == 0;
            take_reply(sockets, kind, reply);
        }
    }
    return false;
}

/* "0100007F:1F90", whose address is in words of the host's order. */
static void parse_end(struct nmt_socket *socket, size_t end, const char *text)
{
    size_t digits = strcspn(text, ":");

    for (size_t word = 0; word < MIN(digits / 8, 4); word++) {
        char part[9];

        g_strlcpy(part, text + 8 * word, sizeof(part));
        socket->addresses[end].s6_addr32[word] = (uint32_t)g_ascii_strtoull(part, NULL, 16);
    }
    socket->ports[end] = (uint16_t)g_ascii_strtoull(text + digits + (text[digits] != 0), NULL, 16);
}

/* For kernels without sock_diag's modules, and for namespaces that we may not enter. */
static void read_table(struct nmt_sockets *sockets, int view, const char *name,
                       struct nmt_socket socket)
{
    enum {
        OWN = 1,
        PEER,
        STATE,
        QUEUES,
        INODE = 9
    };
    g_autofree char *text = nmt_file_read(view, name, 256 * NMT_MIB, NULL, NULL);
    char *lines = NULL;

    for (char *line = text ? strtok_r(text, "\n", &lines) : NULL; line;
         line = strtok_r(NULL, "\n", &lines)) {
        char *fields[INODE + 1];
        char *rest = NULL;

        for (size_t i = 0; i <= INODE; i++)
            fields[i] = strtok_r(i ? NULL : line, " ", &rest);
        if (!fields[INODE] || !strchr(fields[QUEUES], ':') ||
            g_ascii_strtoull(fields[STATE], NULL, 16) == TCP_LISTEN)
            continue;
        parse_end(&socket, 0, fields[OWN]);
        parse_end(&socket, 1, fields[PEER]);
        socket.inode = g_ascii_strtoull(fields[INODE], NULL, 10);
        socket.unread = g_ascii_strtoull(strchr(fields[QUEUES], ':') + 1, NULL, 16);
        socket.bytes = socket.unread + g_ascii_strtoull(fields[QUEUES], NULL, 16);
        sockets->is_rough |= socket.bytes && socket.protocol == IPPROTO_TCP;
        add(sockets, &socket);
    }
}

/* A peer that does not read holds something too, and so is in the table. */
static void find_peers(struct nmt_sockets *sockets)
{
    g_autoptr(GHashTable) by_label = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, sockets->by_inode);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        struct nmt_socket *socket = key;
        struct nmt_socket mirror = {.family = socket->family,
                                    .ports = {socket->ports[1], socket->ports[0]},
                                    .addresses = {socket->addresses[1], socket->addresses[0]}};

        if (socket->protocol != IPPROTO_TCP)
            continue;
        g_autofree char *label = nmt_socket_label(&mirror);
        struct nmt_socket *peer = g_hash_table_lookup(by_label, label);
        if (peer) {
            peer->peer = socket->inode;
            socket->peer = peer->inode;
        }
        g_hash_table_insert(by_label, nmt_socket_label(socket), socket);
    }
}

struct nmt_sockets *nmt_sockets_read(int view)
{
    static const struct {
        const char *table;
        struct nmt_socket kind;
    } kinds[] = {{"net/tcp", {.family = AF_INET, .protocol = IPPROTO_TCP}},
                 {"net/tcp6", {.family = AF_INET6, .protocol = IPPROTO_TCP}},
                 {"net/udp", {.family = AF_INET, .protocol = IPPROTO_UDP}},
                 {"net/udp6", {.family = AF_INET6, .protocol = IPPROTO_UDP}}};
    struct nmt_sockets *sockets = g_new0(struct nmt_sockets, 1);
    NMT_AUTOCLOSE int diag = open_diag_of(view);

    sockets->by_inode = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (!dump(sockets, diag, kinds[i].kind))
            read_table(sockets, view, kinds[i].table, kinds[i].kind);
    sockets->lacks_unix = !dump(sockets, diag, (struct nmt_socket){.family = AF_UNIX});
    find_peers(sockets);
    return sockets;
}

void nmt_sockets_free(struct nmt_sockets *sockets)
{
    g_hash_table_unref(sockets->by_inode);
    g_free(sockets);
}

char *nmt_socket_label(const struct nmt_socket *socket)
{
    GString *label = socket->family == AF_UNIX ? NULL : g_string_new(NULL);

    for (size_t end = 0; label && end < 2 && (!end || socket->ports[end]); end++) {
        char address[INET6_ADDRSTRLEN] = "";

        inet_ntop(socket->family, &socket->addresses[end], address, sizeof(address));
        g_string_append_printf(label, socket->family == AF_INET ? "%s%s:%u" : "%s[%s]:%u",
                               end ? " to " : "", address, socket->ports[end]);
    }
    return label ? g_string_free(label, FALSE) : NULL;
}
