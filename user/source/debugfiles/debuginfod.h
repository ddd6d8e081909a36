/*
 * Fetching debug files from debuginfod servers. elfutils' debuginfod-find does it, so its cache and
 * its settings for proxies and headers hold, and nmtrace links no network client.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct nmt_debuginfod {
    const char *urls;  /* parted by spaces */
    uint64_t patience; /* the nanoseconds that are left, for all files together */
};

/* Returns `text` as the client wants it, as a new string. */
char *nmt_debuginfod_parse_urls(const char *text, GError **error);

/*
 * The new path of a file in the client's cache that has this build id. The error's code is ENOENT
 * if the servers lack it, and EBADMSG if they sent another. After any other, asking again is
 * futile.
 */
char *nmt_debuginfod_fetch(struct nmt_debuginfod *client, const char *build_id, GError **error);
