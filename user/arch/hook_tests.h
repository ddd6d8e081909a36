/*
 * A small function that calls a hook only if one is set is inlined in many places. Each copy keeps
 * the branch around that call, which runs once for each use and is cheap to probe.
 */
#pragma once

#include <glib.h>

#include "arch/decoder.h"

struct nmt_hook_test {
    uint64_t address;         /* of the branch */
    uint8_t general_register; /* has the hook's first argument there, less `displacement` */
    uint8_t
        stack_word; /* or, if not 0, one more than the word above the stack pointer that has it */
    int32_t displacement;
};

struct nmt_hook_search {
    uint64_t function; /* a copy that is not inlined */
    /* For a hook that is called through a pointer: the variable that has its third argument as a
     * member. Only calls whose second argument is 0 count. */
    uint64_t variable;
    uint64_t start; /* the code to search */
    uint64_t end;
};

/* A new array of struct nmt_hook_test, by address. A copy that is in any doubt is left out. */
GArray *nmt_hook_tests_find(struct nmt_decoder *decoder, const struct nmt_hook_search *search);
