/* How a runtime puts the frames that its walker has listed (managed.h) among the native ones. */
#pragma once

#include "managed.h"
#include "unwind/unwinder.h"

#define NMT_MAX_UNWOUND (NMT_MAX_DEPTH + NMT_MAX_TRIMMED)

/* The frames of one unwind. Those before `first` are trimmed, unless no other follows. */
struct nmt_unwound {
    const struct nmt_frame *frames[NMT_MAX_UNWOUND];
    uint32_t bottoms[NMT_MAX_UNWOUND]; /* where each native frame begins, above the event's sp */
    unsigned count;
    unsigned first;
    enum nmt_stack_end end;
};

struct nmt_managed_frames {
    const struct nmt_managed_frame *frames; /* innermost first */
    unsigned count;
};

/* It is the first member of a runtime's own state, which forked processes share. */
struct nmt_interleaver {
    /*
     * Edits the frames from `first` on, and may change `end`. They are cut to the trace's depth
     * afterwards. Returns false if the memo should not keep the result.
     */
    bool (*merge)(struct nmt_interleaver *interleaver, struct nmt_unwound *unwound,
                  struct nmt_managed_frames managed, const GArray *code);
    /* Optional. The frames that it has given out are about to be freed. */
    void (*forget_frames)(struct nmt_interleaver *interleaver);
    void (*free)(struct nmt_interleaver *interleaver);
};
