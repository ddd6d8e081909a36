/*
 * The archives of elfutils 0.192, as in Debian 13, call these functions and leave them out. This is
 * linked as an archive after them, so other releases keep their own. A tree begins with the root
 * that tsearch takes. It gets no lock, as in an elfutils that is built the default way.
 */
#include <search.h>
#include <stddef.h>

typedef void node_freer(void *node);

void eu_search_tree_init(void **root);
void eu_search_tree_fini(void **root, node_freer *free_node);
void eu_tdestroy(void **root, node_freer *free_node);
void *eu_tsearch(const void *key, void **root, comparison_fn_t compare);
void *eu_tfind(const void *key, void **root, comparison_fn_t compare);
void *eu_tdelete(const void *key, void **root, comparison_fn_t compare);

void eu_search_tree_init(void **root)
{
    *root = NULL;
}

void eu_search_tree_fini(void **root, node_freer *free_node)
{
    eu_tdestroy(root, free_node);
}

void eu_tdestroy(void **root, node_freer *free_node)
{
    tdestroy(*root, free_node);
    *root = NULL;
}

void *eu_tsearch(const void *key, void **root, comparison_fn_t compare)
{
    return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void **root, comparison_fn_t compare)
{
    return tfind(key, root, compare);
}

void *eu_tdelete(const void *key, void **root, comparison_fn_t compare)
{
    return tdelete(key, root, compare);
}
