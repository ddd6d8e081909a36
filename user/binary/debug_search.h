/*
 * Where one binary's debug files may be, best first. A path that comes from the target's files is
 * followed only within the target's root. Elsewhere it is only put below a directory that is known
 * to hold debug files, without its "..". Nothing but regular files is ever opened.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct nmt_debug_place {
    char *path;
    bool is_on_host; /* in the tracer's root, and not in the target's */
};

/* Finds files by build id, in places of its own. */
struct nmt_debug_finder {
    /* A new path on the host. Or NULL, with an error only if a file had to be refused. */
    char *(*find)(void *data, const char *build_id, const char *binary_path, GError **error);
    void *data;
};

struct nmt_debug_search {
    int root;                          /* its own descriptor of the target's, or -1 */
    bool has_root;                     /* false if the target's is the tracer's */
    char *path;                        /* the binary's */
    char *build_id;                    /* or NULL */
    GStrv directories;                 /* the user's, on the host */
    struct nmt_debug_place debug_file; /* once one has been found */
    char *found_separate;              /* these two: what a finder gave, or NULL */
    char *found_shared;
};

/* Copies all. `root` may be -1, and `build_id` and `directories` NULL. */
struct nmt_debug_search *nmt_debug_search_new(const char *path, const char *build_id, int root,
                                              const char *const *directories);
void nmt_debug_search_free(struct nmt_debug_search *search);

/*
 * Each returns a new GArray of struct nmt_debug_place. For the separate debug file, whose `link`
 * may be NULL; for the file that dwz shares; for a .dwp; and for a .dwo.
 */
GArray *nmt_debug_search_separate(const struct nmt_debug_search *search, const char *link);
GArray *nmt_debug_search_shared(const struct nmt_debug_search *search, const char *build_id,
                                const char *path);
GArray *nmt_debug_search_packages(const struct nmt_debug_search *search);
GArray *nmt_debug_search_split(const struct nmt_debug_search *search, const char *path);

/* A descriptor, or -1. */
int nmt_debug_search_open(const struct nmt_debug_search *search,
                          const struct nmt_debug_place *place);
