/* TCP addresses as people type them. */
#pragma once

#include "base/error.h"

/* "9465" and ":9465" mean loopback; else "HOST:PORT" or "[IPv6]:PORT". Free both after use. */
bool nmt_listen_parse(const char *text, char **host, char **port, GError **error);

/* A listening socket, or -1. `bound` gets its numeric address as a new string. */
int nmt_listen(const char *text, char **bound, GError **error);
