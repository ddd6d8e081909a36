#include "account/marks.h"

#include "base/clock.h"

#define TURN NMT_SECOND

struct nmt_marks nmt_marks_begin(uint64_t now)
{
    struct nmt_marks marks = {.next_turn = now + TURN};

    for (unsigned mark = 0; mark < NMT_MARK_COUNT; mark++)
        nmt_marks_set(&marks, mark, now);
    return marks;
}

void nmt_marks_turn(struct nmt_marks *marks, uint64_t now)
{
    /* Nothing has changed since the turn fell due, so that stretch needs no older mark. */
    if (now - marks->next_turn >= TURN)
        nmt_marks_set(marks, nmt_marks_recent(marks), now - TURN);
    nmt_marks_set(marks, nmt_marks_recent(marks), now);
    marks->next_turn = now + TURN;
}
