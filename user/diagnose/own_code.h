/* Naming a site by the user's own code. classify/own_code.rules says which frames are not that. */
#pragma once

#include "snapshot/views.h"

/* Remembers what it has found of one process's frames. */
typedef struct nmt_own_code nmt_own_code_t;

nmt_own_code_t *nmt_own_code_new(const struct nmt_process_info *process);
void nmt_own_code_free(nmt_own_code_t *own);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nmt_own_code_t, nmt_own_code_free)

/* Its strings last as long as the nmt_own_code_t. */
struct nmt_own_frame {
    /* Without its parameters; "module+0x1a2b" if it has no symbol; NULL if there is no frame. */
    const char *function;
    const char *file; /* optional */
    uint32_t line;
    uint32_t depth;
    const char
        *callee; /* optional: what it called, unless that is the platform's or only allocates */
    bool is_own; /* and not a library's or the platform's, for want of any other */
};

struct nmt_own_frame nmt_own_frame_of(nmt_own_code_t *own, const struct nmt_site_info *site);
/* Its function is NULL unless that frame is a named one of the user's own. Equal names are one
 * string. */
struct nmt_own_frame nmt_own_frame_at(nmt_own_code_t *own, const struct nmt_site_info *site,
                                      uint32_t depth);

/* A new string: "login (old.cc:6)". */
char *nmt_own_frame_label(const char *function, const char *file, uint32_t line);

/* As nmt_view_groups, and also by function. */
GArray *nmt_own_code_groups(nmt_own_code_t *own, enum nmt_grouping grouping);
