/*
 * Memory that is in no RSS. Each scenario takes a count, and a pause in ms between two steps. It
 * prints "running" with the bytes that it put there, or at once if the count is 0 and so endless.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "workload.h"

static char data[64 * KIB];

static void repeat(char **arguments, size_t (*step)(size_t index, const char *place))
{
    size_t count = number(arguments[0]);
    size_t held = 0;
    char line[64];

    if (!count)
        require(puts("running") >= 0 && fflush(stdout) == 0, "puts");
    for (size_t i = 0; !count || i < count; i++) {
        held += step(i, arguments[2]);
        usleep(number(arguments[1]) * 1000);
    }
    snprintf(line, sizeof(line), "running %zu", held);
    checkpoint(line);
}

static void *map_and_fill(int fd)
{
    require(fd >= 0 && ftruncate(fd, MIB) == 0, "ftruncate");
    void *pages = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    require(pages != MAP_FAILED, "mmap");
    return memset(pages, 1, MIB);
}

static size_t write_mib(int fd)
{
    for (size_t done = 0; done < MIB; done += sizeof(data))
        require(write(fd, data, sizeof(data)) == sizeof(data), "write");
    return MIB;
}

static size_t fill_socket(int fd)
{
    size_t held = 0;

    for (ssize_t sent; (sent = send(fd, data, sizeof(data), MSG_DONTWAIT)) > 0;)
        held += (size_t)sent;
    return held;
}

static int create(size_t index, const char *directory)
{
    char path[4096];

    snprintf(path, sizeof(path), "%s/job-%zu.tmp", directory, index);
    return open(path, O_RDWR | O_CREAT, 0600);
}

#define HOARD(name)                                                                                \
    static size_t name##_step(size_t index, const char *place);                                    \
    SCENARIO(name)                                                                                 \
    {                                                                                              \
        repeat(arguments, name##_step);                                                            \
    }                                                                                              \
    static size_t name##_step(__attribute__((unused)) size_t index,                                \
                              __attribute__((unused)) const char *place)

HOARD(memfds)
{
    munmap(map_and_fill(memfd_create(place ? place : "frame", 0)), MIB);
    return MIB;
}

HOARD(mapped_memfds)
{
    int fd = memfd_create("view", 0);

    map_and_fill(fd);
    close(fd);
    return MIB;
}

HOARD(sockets)
{
    static struct sockaddr_in address = {.sin_family = AF_INET};
    static int server = -1;
    socklen_t size = sizeof(address);

    if (server < 0) {
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        server = socket(AF_INET, SOCK_STREAM, 0);
        require(server >= 0 && bind(server, (void *)&address, size) == 0 &&
                    listen(server, 1) == 0 && getsockname(server, (void *)&address, &size) == 0,
                "listen");
    }
    int client = socket(AF_INET, SOCK_STREAM, 0);
    require(client >= 0 && connect(client, (void *)&address, size) == 0 &&
                accept(server, NULL, NULL) >= 0,
            "connect");
    return fill_socket(client);
}

HOARD(unix_sockets)
{
    int pair[2];

    require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0, "socketpair");
    return fill_socket(pair[0]);
}

HOARD(open_files)
{
    return write_mib(create(index, place));
}

HOARD(closed_files)
{
    int fd = create(index, place);

    write_mib(fd);
    close(fd);
    return MIB;
}

HOARD(lazily_freed)
{
    void *pages = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    require(pages != MAP_FAILED && madvise(memset(pages, 1, MIB), MIB, MADV_FREE) == 0, "madvise");
    return MIB;
}

MAIN(ENTRY(memfds), ENTRY(mapped_memfds), ENTRY(sockets), ENTRY(unix_sockets), ENTRY(open_files),
     ENTRY(closed_files), ENTRY(lazily_freed))
