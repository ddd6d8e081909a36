/* Machine code for tests: assembled from text, or taken from installed binaries. */
#pragma once

#include "binary/image.h"
#include "unit.h"

#define LIBRARY(name) "/usr/lib/x86_64-linux-gnu/" name
#define GLIBC LIBRARY("libc.so.6")
#define MUSL "/lib/ld-musl-x86_64.so.1"
#define WORKLOAD(name) BUILD_DIRECTORY "/workloads/" name

struct snippet {
    uint64_t start;
    uint64_t mark;
    uint64_t next_function;
    uint64_t end;
};

/*
 * Assembles Intel syntax as data. MARK labels the instruction that a test is about, which is
 * otherwise the first, and NEXT_FUNCTION says that another function begins.
 */
#define MARK "71: "
#define NEXT_FUNCTION "72: "
#define SNIPPET(text)                                                                              \
    ({                                                                                             \
        struct snippet made;                                                                       \
        __asm__(".pushsection .rodata; .intel_syntax noprefix; 70: 71: 72: " text                  \
                "; 73: .att_syntax; .popsection; lea 70b(%%rip), %0; lea 71b(%%rip), %1;"          \
                "lea 72b(%%rip), %2; lea 73b(%%rip), %3"                                           \
                : "=r"(made.start), "=r"(made.mark), "=r"(made.next_function), "=r"(made.end));    \
        made;                                                                                      \
    })

/* The size that the snippet's first function would have as a symbol. */
uint64_t snippet_size(const struct snippet *snippet);
struct nmt_decoder *snippet_decoder(const struct snippet *snippet);

struct nmt_image *open_image(const char *path);
uint64_t function_address(const struct nmt_image *image, const char *name);

/* What objdump, which shares no code with Capstone, makes of a binary. */
struct listed_instruction {
    uint64_t start;
    uint64_t end;
    uint64_t target;  /* of a direct jump or call, or 0 */
    const char *text; /* in Intel syntax */
};

/* A GArray of those, by address. */
GArray *objdump_listing(const char *path, uint64_t start, uint64_t end);
