#include "runtime/go/accounts.h"

#define MOST_STATS_WORDS 147
#define WITH_POINTER_BITS 147
#define MOST_BYTES (UINT64_C(1) << 48)

/* A heapStatsDelta begins with these. The true figure is the sum over three of them. */
enum {
    COMMITTED,
    RELEASED,
    IN_HEAP,
    IN_STACKS,
    IN_WORK_BUFFERS,
    IN_POINTER_BITS,
    SUMMED
};

/* The words of memstats after those three. */
enum {
    SPAN_TABLE = NMT_GO_STATS_SPAN_TABLE,
    OTHER_TABLES = SPAN_TABLE + 4,
    LAST_COLLECTION = OTHER_TABLES + 517,
    LATER_WORDS
};

bool nmt_go_accounts_read(const struct nmt_go_target *target, struct nmt_go_accounts *accounts)
{
    const struct nmt_go_binary *binary = target->binary;
    size_t each = binary->layout->stats_words;
    uint64_t words[NMT_GO_STATS_GENERATIONS * MOST_STATS_WORDS + LATER_WORDS];
    const uint64_t *later = words + NMT_GO_STATS_GENERATIONS * each;
    uint64_t sums[SUMMED] = {0};
    uint32_t sweep_generation;
    uint64_t tables = 0;

    if (!nmt_go_read_global(target, binary->globals.spans - sizeof(uint64_t), &sweep_generation,
                            sizeof(sweep_generation)) ||
        !nmt_go_read_global(target, binary->globals.stats, words,
                            (NMT_GO_STATS_GENERATIONS * each + LATER_WORDS) * sizeof(*words)))
        return false;
    for (size_t i = 0; i < (each == WITH_POINTER_BITS ? SUMMED : IN_POINTER_BITS); i++) {
        for (size_t generation = 0; generation < NMT_GO_STATS_GENERATIONS; generation++)
            sums[i] += words[generation * each + i];
        if (sums[i] > MOST_BYTES)
            return false;
    }
    for (size_t i = SPAN_TABLE; i <= OTHER_TABLES; i++)
        tables += MIN(later[i], MOST_BYTES);
    uint64_t buffers = sums[IN_WORK_BUFFERS] + sums[IN_POINTER_BITS];
    *accounts =
        (struct nmt_go_accounts){.heap_in_use = sums[IN_HEAP],
                                 .heap_idle = nmt_excess(sums[COMMITTED] + sums[RELEASED],
                                                         sums[IN_HEAP] + sums[IN_STACKS] + buffers),
                                 .heap_released = sums[RELEASED],
                                 .stacks = sums[IN_STACKS],
                                 .work_buffers = buffers,
                                 .tables = tables,
                                 .collections = sweep_generation / 2,
                                 .collected_at = later[LAST_COLLECTION]};
    return tables < MOST_BYTES;
}
