/* What the walkers of managed.h share. */
#pragma once

#include "ring.bpf.h"

#define WALK_WORDS 32
/* Newer kernels give a task no storage that does not fit two pages, with their own header. */
#define MAX_STORAGE_BYTES 8000

/* Only the threads of a process with a walker have one. */
struct walk {
    struct nmt_walker walker;
    __u64 hash;
    __u32 count;
    __u32 misses; /* searches in a row that found no frames */
    __u64 owner;  /* the runtime's record of this thread, as it was last found */
    __u64 next;   /* these five are for the walker to keep its place */
    __u64 outer;
    __u64 base;
    __u64 last_text;
    __u64 last_text_hash;
    __u64 words[WALK_WORDS];
    __u64 text[16];
    struct nmt_managed_frame frames[NMT_MAX_MANAGED_FRAMES];
};

_Static_assert(sizeof(struct walk) <= MAX_STORAGE_BYTES, "too large for task storage");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct walk);
} walks SEC(".maps");

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

static __always_inline int read_words(struct walk *walk, __u64 address, __u32 bytes)
{
    return address && !bpf_probe_read_user(walk->words, bytes, (void *)address);
}

/* Of the structure that read_words has read. */
static __always_inline __u64 word_at(const struct walk *walk, __u8 offset)
{
    return walk->words[offset / 8];
}

/* The rest of a word, from a member that is smaller. */
static __always_inline __u64 bytes_at(const struct walk *walk, __u8 offset)
{
    return word_at(walk, offset) >> offset % 8 * 8;
}

static __always_inline struct nmt_managed_frame *frame_at(struct walk *walk, __u64 index)
{
    barrier_var(index);
    return &walk->frames[index & (NMT_MAX_MANAGED_FRAMES - 1)];
}

static __always_inline void add_frame(struct walk *walk, __u64 code, __u64 identity, __u32 position)
{
    *frame_at(walk, walk->count++) = (struct nmt_managed_frame){code, identity, position, 0};
    walk->hash = mix(mix(walk->hash, identity), position);
}
