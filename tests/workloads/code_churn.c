/* Programs that go through more code than a tracer can afford to remember. */
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

#include "workload.h"

/* `plugins DIRECTORY COUNT keep|close`: runs DIRECTORY/0.so and so on, twice over. */
SCENARIO(plugins)
{
    size_t count = number(arguments[1]);

    for (size_t i = 0; i < 2 * count; i++) {
        char path[4096];
        void (*run)(void);

        snprintf(path, sizeof(path), "%s/%zu.so", arguments[0], i % count);
        void *plugin = dlopen(path, RTLD_NOW);
        require(plugin != NULL, "dlopen");
        *(void **)&run = dlsym(plugin, "plugin_run");
        run();
        if (strcmp(arguments[2], "close") == 0)
            dlclose(plugin);
    }
    checkpoint("loaded");
}

/* `generated COUNT`: calls malloc from that many addresses. */
SCENARIO(generated)
{
    /* push %rax; call *%rsi; pop %rcx; ret */
    static const uint8_t stub[8] = {0x50, 0xff, 0xd6, 0x59, 0xc3};
    size_t count = number(arguments[0]);
    uint8_t *code = mmap(NULL, count * sizeof(stub), PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    require(code != MAP_FAILED, "mmap");
    for (size_t i = 0; i < count; i++)
        memcpy(code + i * sizeof(stub), stub, sizeof(stub));
    for (size_t i = 0; i < count; i++) {
        void *(*call)(size_t, void *(*)(size_t));

        *(void **)&call = code + i * sizeof(stub);
        free(call(8, malloc));
    }
}

MAIN(ENTRY(plugins), ENTRY(generated))
