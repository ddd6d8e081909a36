/*
 * Prints the CPU seconds that the tables take for a pair, with no probe in the way. Nothing else is
 * live, so every allocation is a new peak: the dearest case.
 */
#include <stdio.h>

#include "account/account.h"
#include "base/clock.h"

#define PAIRS 2000000
#define SITES 64
#define NANOSECONDS_A_PAIR 3000

int main(void)
{
    struct nmt_account *account = nmt_account_new(0, PAIRS);

    for (uint32_t stack = 1; stack <= SITES; stack++)
        nmt_account_site_id(account, (struct nmt_site_key){stack, NMT_CATEGORY_FIXED_COUNT,
                                                           NMT_SITE_MALLOC, NMT_ORIGIN_MODULE});
    uint64_t start = nmt_clock_thread_cpu();
    for (uint64_t pair = 0; pair < PAIRS; pair++) {
        uint64_t now = pair * NANOSECONDS_A_PAIR;

        nmt_account_advance(account, now);
        nmt_account_allocate(
            account, &(struct nmt_allocation){0x10000, 64, 0, now, now, 1 + pair % SITES, 0});
        nmt_account_advance(account, now);
        nmt_account_release(account, 0x10000);
    }
    printf("%g\n", nmt_clock_seconds(nmt_clock_thread_cpu() - start) / PAIRS);
    nmt_account_free(account);
    return 0;
}
