/*
 * A leak in an inlined helper, for building in the many ways that real programs are. It is compiled
 * twice, with and without FIRST_UNIT, so that the leak's unit has another before it in each table.
 */
#include "workload.h"

struct order {
    struct order *next;
    char *note;
    long fields[30];
};

struct shelf {
    long count;
    struct order *newest;
};

#define INLINED static inline __attribute__((always_inline))
#define OWN_FRAME __attribute__((noinline))

void caller(long count);
void *rehearse(struct order *order, long count);

#ifdef FIRST_UNIT

INLINED void *scribble(struct order *order, long count)
{
    if (__builtin_expect(count < 0, 0))
        abort();
    return keep(order ? order->note : NULL);
}

OWN_FRAME void *rehearse(struct order *order, long count)
{
    void *last = NULL;

    for (long i = 0; i != count; i++)
        last = i % 3 ? scribble(order, count - i) : keep(last);
    return last;
}

#else

struct shelf g_shelf;

__attribute__((cold)) OWN_FRAME static void note_rare(void)
{
    keep(&g_shelf);
}

INLINED struct order *helper(long number)
{
    struct order *order = calloc(1, sizeof(*order)); /* the helper's line */

    if (__builtin_expect(number % 100 == 99, 0)) {
        note_rare();
        order->note = keep(calloc(1, 777)); /* the helper's rare line */
        note_rare();
    }
    return order;
}

OWN_FRAME void caller(long count)
{
    for (long i = 0; i < count; i++) {
        struct order *order = helper(i); /* the caller's line */

        order->next = g_shelf.newest;
        g_shelf.newest = order;
        g_shelf.count++;
    }
    keep(&g_shelf);
}

int main(int argc, __attribute__((unused)) char **argv)
{
    checkpoint("ready");
    if (argc < 100)
        caller(999 + argc); /* main's line */
    keep(rehearse(g_shelf.newest, argc));
    wipe_stack();
    checkpoint("done");
    return 0;
}

#endif
