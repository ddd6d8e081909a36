/* How the file of `make static` differs. It has static/linkage.c in the place of linkage.c. */
#pragma once

#include <stdbool.h>

struct nmt_linkage {
    /* It loads no library: no NSS module, and no converter for a character set. */
    bool is_static;
    /* These two are NULL unless it is. */
    const char *notices;   /* the licences of the libraries in it */
    const char *terminals; /* of common ones, "\nNAME DESCRIPTION\n", as TERMINFO_DIRS takes it */
};

extern const struct nmt_linkage nmt_linkage;
