/* Usage: go-host LIBRARY. Calls Keep in library.go 100 times, between two checkpoints. */
#include <dlfcn.h>
#include <stdio.h>

static void checkpoint(const char *name)
{
    puts(name);
    fflush(stdout);
    getchar();
}

int main(int count, char **arguments)
{
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    void (*keep)(void) = library ? dlsym(library, "Keep") : NULL;

    if (!keep)
        return 1;
    checkpoint("ready");
    for (int i = 0; i < 100; i++)
        keep();
    checkpoint("done");
    return 0;
}
