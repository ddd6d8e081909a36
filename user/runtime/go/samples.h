/*
 * Objects that were seen to be allocated or first touched, and what has become of them. Nothing
 * tells of a free, so a sample lives for as long as the object at its address is found live.
 */
#pragma once

#include "runtime/go/heap.h"

struct nmt_go_samples;

/* The samples of one stack and class that have lasted, where that can be believed. */
struct nmt_go_survivors {
    uint32_t stack;
    uint8_t class;
    bool is_by_touch;
    uint64_t count;
    uint64_t bytes;
};

/* Which objects were live at one time. */
struct nmt_go_judgement {
    const struct nmt_go_heap *heap;
    const uint8_t *live;
    uint64_t time;
    bool is_final; /* it is the collector's own */
    bool is_vague; /* the true time may be later */
};

struct nmt_go_samples *nmt_go_samples_new(void);
void nmt_go_samples_free(struct nmt_go_samples *samples);

void nmt_go_samples_add(struct nmt_go_samples *samples, uint64_t address, uint64_t time,
                        uint32_t stack, bool is_touch);
void nmt_go_samples_judge(struct nmt_go_samples *samples, const struct nmt_go_judgement *judgement);

/* A new GArray of struct nmt_go_survivors. */
GArray *nmt_go_samples_survivors(const struct nmt_go_samples *samples);
