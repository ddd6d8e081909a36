/* Usage: plain-read PID. Reads the process's writable anonymous memory once, and prints the
 * seconds. */
#include <sys/uio.h>

#include "workload.h"

#define PIECE (256 * KIB)

static void read_range(pid_t pid, size_t start, size_t end)
{
    static char buffer[PIECE];

    for (size_t at = start; at < end; at += PIECE) {
        size_t size = end - at < PIECE ? end - at : PIECE;

        require(process_vm_readv(pid, &(struct iovec){buffer, size}, 1,
                                 &(struct iovec){(void *)at, size}, 1, 0) == (ssize_t)size,
                "process_vm_readv");
    }
}

int main(int count, char **arguments)
{
    char line[4096];

    require(count == 2, "a PID");
    snprintf(line, sizeof(line), "/proc/%s/maps", arguments[1]);
    FILE *maps = fopen(line, "re");
    double start = seconds_now();

    require(maps != NULL, "fopen");
    while (fgets(line, sizeof(line), maps)) {
        char *rest;
        size_t from = strtoull(line, &rest, 16);

        if (strstr(line, " rw-p ") && !strchr(line, '/'))
            read_range((pid_t)number(arguments[1]), from, strtoull(rest + 1, NULL, 16));
    }
    printf("%f\n", seconds_now() - start);
    return fclose(maps);
}
