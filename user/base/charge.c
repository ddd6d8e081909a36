#include "base/charge.h"

#include <glib.h>

const char *const nmt_charge_kind_names[] = {
    "unnamed",      "private", "lazily_freed", "shared",       "memfd",       "tmpfs",
    "cache",        "dirty",   "sockets",      "unix_sockets", "page_tables", "kernel_stacks",
    "kernel_cache", "kernel",  "swap_cache",   "hugetlb",      NULL};
G_STATIC_ASSERT(G_N_ELEMENTS(nmt_charge_kind_names) == NMT_CHARGE_KIND_COUNT + 1);
