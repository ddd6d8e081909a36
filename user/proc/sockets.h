/* The memory of the sockets of a network namespace, read without touching any of them. */
#pragma once

#include <glib.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct nmt_socket {
    uint64_t inode; /* first, as the key of its table */
    uint64_t bytes;
    uint64_t unread;
    uint64_t peer; /* its inode, if it is in this namespace and is known; or 0 */
    uint8_t family;
    uint8_t protocol;
    uint16_t ports[2]; /* these two: its own, and its peer's */
    struct in6_addr addresses[2];
};

struct nmt_sockets {
    GHashTable *by_inode; /* only those that hold something */
    bool is_rough;        /* TCP's are only their queued data, without the kernel's overhead */
    bool lacks_unix;
};

/* Of the namespace of the process whose /proc directory is `view`. */
struct nmt_sockets *nmt_sockets_read(int view);
void nmt_sockets_free(struct nmt_sockets *sockets);

/* A new string, as "127.0.0.1:4000 to 127.0.0.1:80"; or NULL for a Unix socket. */
char *nmt_socket_label(const struct nmt_socket *socket);
