/* --listen: /metrics, /snapshot and /debug/pprof/heap. */
#pragma once

#include "service/mailbox.h"

struct nmt_http;

/* `address` is PORT or :PORT, which mean loopback, or HOST:PORT. */
struct nmt_http *nmt_http_open(struct nmt_mailbox *mailbox, const char *address, GError **error);
void nmt_http_close(struct nmt_http *http);

/* Where it listens, with the port that the kernel chose for 0. */
const char *nmt_http_address(const struct nmt_http *http);
