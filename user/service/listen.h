/* TCP addresses as people type them. */
#pragma once

#include "base/error.h"

/* "9465" and ":9465" mean loopback; else "HOST:PORT" or "[IPv6]:PORT". Free both after use. */
bool nmt_listen_parse(const char *text, char **host, char **port, GError **error);

/* A listening socket, or -1. `bound` gets its numeric address as a new string. */
int nmt_listen(const char *text, char **bound, GError **error);

bool nmt_listen_is_loopback(const char *bound);

/*
 * Whether an HTTP Host header is one that no web site can point at us through its DNS: an address,
 * localhost, or the name that we were told to listen on.
 */
bool nmt_listen_is_own_host(const char *header, const char *listen_text);
