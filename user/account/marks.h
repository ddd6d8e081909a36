/*
 * What every site held at a few moments, at a constant cost for each event. Marking a moment only
 * gives it a serial number. A site saves its figures for it just before it next changes, and one
 * that has not changed since still has them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum nmt_mark {
    NMT_MARK_PEAK,   /* the most malloc bytes */
    NMT_MARK_MAPPED, /* the most of those and the program's own mappings together */
    NMT_MARK_EARLIER,
    NMT_MARK_LATER, /* these two take turns, so that one is always a second or two old */
    NMT_MARK_COUNT
};

struct nmt_marks {
    uint64_t serial; /* of the newest */
    uint64_t serials[NMT_MARK_COUNT];
    uint64_t times[NMT_MARK_COUNT];
    uint64_t next_turn;
};

struct nmt_marked {
    uint64_t bytes[NMT_MARK_COUNT];
    uint64_t peak_count;
};

struct nmt_site_marks {
    uint64_t serial; /* the newest mark's when it last changed */
    struct nmt_marked saved;
};

static inline void nmt_marks_set(struct nmt_marks *marks, enum nmt_mark mark, uint64_t now)
{
    marks->serials[mark] = ++marks->serial;
    marks->times[mark] = now;
}

struct nmt_marks nmt_marks_begin(uint64_t now);

static inline bool nmt_marks_are_unsaved(const struct nmt_marks *marks,
                                         const struct nmt_site_marks *site)
{
    return site->serial != marks->serial;
}

static inline bool nmt_marks_are_due(const struct nmt_marks *marks, uint64_t now)
{
    return now >= marks->next_turn;
}

/* Call before the first change that comes when they are due. */
void nmt_marks_turn(struct nmt_marks *marks, uint64_t now);

/* The older of the two that take turns. */
static inline enum nmt_mark nmt_marks_recent(const struct nmt_marks *marks)
{
    return marks->serials[NMT_MARK_EARLIER] < marks->serials[NMT_MARK_LATER] ? NMT_MARK_EARLIER
                                                                             : NMT_MARK_LATER;
}

/* A site's figures at each mark, given those that it has now. */
static inline struct nmt_marked nmt_marks_recall(const struct nmt_marks *marks,
                                                 const struct nmt_site_marks *site,
                                                 struct nmt_marked now)
{
    for (unsigned mark = 0; mark < NMT_MARK_COUNT; mark++)
        if (marks->serials[mark] <= site->serial)
            now.bytes[mark] = site->saved.bytes[mark];
    if (marks->serials[NMT_MARK_PEAK] <= site->serial)
        now.peak_count = site->saved.peak_count;
    return now;
}
