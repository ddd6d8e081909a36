/* Calls the functions of any allocator, as its command line spells them out. */
#include <dlfcn.h>

#include "workload.h"

#define ROUNDS 20
#define MAX_ARGUMENTS 5
#define MAX_STEPS 3
#define TEXT_LENGTH 9999

typedef long function(long, long, long, long, long);

struct step {
    function *call;
    long arguments[MAX_ARGUMENTS];
    int block_position;
};

static void *library;
static char text[TEXT_LENGTH + 1];

static function *find(const char *name)
{
    function *found = dlsym(library, name);

    require(found != NULL, name);
    return found;
}

/* "NAME,ARGUMENT...": a number, P for the block, S for a string, or a function to call for it. */
static struct step parse(char *words)
{
    struct step step = {.call = find(strsep(&words, ",")), .block_position = -1};

    for (int i = 0; words && i < MAX_ARGUMENTS; i++) {
        const char *word = strsep(&words, ",");

        if (strcmp(word, "P") == 0)
            step.block_position = i;
        else if (strcmp(word, "S") == 0)
            step.arguments[i] = (long)text;
        else
            step.arguments[i] = *word <= '9' ? (long)number(word) : find(word)(0, 0, 0, 0, 0);
    }
    return step;
}

/* The last step frees, and is left out in every other round. */
SITE void repeat(struct step *steps, size_t count)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        long block = 0;

        for (struct step *step = steps; step < steps + count - round % 2; step++) {
            long *with = step->arguments;

            if (step->block_position >= 0)
                with[step->block_position] = block;
            block = step->call(with[0], with[1], with[2], with[3], with[4]);
        }
    }
}

/* The depth tells each case's site from the others. */
SITE void descend(char **cases) /* NOLINT(misc-no-recursion) */
{
    struct step steps[MAX_STEPS];
    size_t count = 0;

    while (*cases && count < MAX_STEPS)
        steps[count++] = parse(strsep(cases, " "));
    repeat(steps, count);
    if (cases[1])
        descend(cases + 1);
    keep(steps);
}

/* LIBRARY CASE...: each case is steps, separated by spaces. */
SCENARIO(calls)
{
    library = dlopen(arguments[0], RTLD_NOW);
    require(library != NULL, arguments[0]);
    memset(text, 'x', TEXT_LENGTH);
    descend(arguments + 1);
}

MAIN(ENTRY(calls))
