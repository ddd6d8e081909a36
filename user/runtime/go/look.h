/* All that is read of a Go process at one time. */
#pragma once

#include "core/studies.h"
#include "runtime/go/goroutines.h"
#include "runtime/go/heap.h"
#include "runtime/go/profile.h"

/* What one class takes of the heap. */
struct nmt_go_class {
    uint64_t size; /* of an object; for the large classes, their mean */
    uint64_t bytes;
    uint64_t resident;
};

struct nmt_go_look {
    struct nmt_study study;
    struct nmt_image *image;
    uint64_t bias;
    bool wants_marks;

    uint64_t time;   /* 0 if there was nothing to read, as before the runtime has started */
    uint64_t marked; /* when the marking began */
    /* Any of these four is NULL if it could not be read, and all are if the heap is. */
    struct nmt_go_heap *heap;
    struct nmt_go_goroutines *goroutines;
    struct nmt_go_profile *profile;
    uint8_t *marks;
    struct nmt_go_class classes[NMT_GO_CLASSES];
    struct nmt_go_totals allocated;
    struct nmt_go_totals survivors;
    struct nmt_go_totals reached;
};

/* The caller fills in `study.finish`. */
struct nmt_go_look *nmt_go_look_new(struct nmt_image *image, uint64_t bias, bool wants_marks);

/* What `study.run` does, once it has a way to read. */
void nmt_go_look_read(struct nmt_go_look *look, const struct nmt_target_memory *memory);
