/* Programs whose allocator's code does not stay as it was loaded. */
#include "text_copy.h"

SITE void allocate_afterwards(void)
{
    for (int i = 0; i < 1000; i++)
        memset(keep(malloc(10000)), 1, 10000);
}

/* The argument is an index into `replacements`. */
SCENARIO(replace)
{
    replacements[number(arguments[0])](text_of_malloc());
    checkpoint("replaced");
    allocate_afterwards();
}

/* The copy is taken while it is traced, and used when it no longer is. */
SCENARIO(replace_later)
{
    struct text text = text_of_malloc();
    void *copy = spare_copy(text);

    mprotect(copy, text.size, CODE);
    checkpoint("copied");
    mremap(copy, text.size, text.size, MREMAP_MAYMOVE | MREMAP_FIXED, text.start);
    allocate_afterwards();
}

/* The pages come back from the file, without breakpoints. */
SCENARIO(drop_pages)
{
    struct text text = text_of_malloc();

    require(madvise(text.start, text.size, MADV_DONTNEED) == 0, "madvise");
    allocate_afterwards();
}

/* The kernel puts no breakpoint in code that is writable. */
SCENARIO(make_writable)
{
    struct text text = text_of_malloc();

    require(mprotect(text.start, text.size, CODE | PROT_WRITE) == 0, "mprotect");
    checkpoint("writable");
    allocate_afterwards();
}

SCENARIO(replace_and_exec)
{
    struct text text = text_of_malloc();
    char address[32];

    snprintf(address, sizeof(address), "%zu", (size_t)text.start);
    replace_by_move(text);
    execl("/proc/self/exe", "copies", "plant", address, NULL);
}

/* Puts what looks like the earlier program's copy at its address. Nobody may change it. */
SCENARIO(plant)
{
    struct text text = text_of_malloc();
    char *planted = map_or_die((void *)number(arguments[0]), text.size, PROT_READ | PROT_WRITE,
                               FRESH | MAP_FIXED_NOREPLACE, -1, 0);
    const void *expected = spare_copy(text);

    memcpy(planted, expected, text.size);
    checkpoint("planted");
    require(memcmp(planted, expected, text.size) == 0, "it was written to");
}

MAIN(ENTRY(replace_and_exec), ENTRY(plant), ENTRY(replace), ENTRY(replace_later), ENTRY(drop_pages),
     ENTRY(make_writable))
