/*
 * A master with a table and a shared segment, and its workers.
 * Usage: workers idle|churn|leak_one|leak_all|write|come_and_go COUNT
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MIB (1 << 20)
#define PAGE 4096
#define TABLE_BYTES ((size_t)16 * MIB)
#define SEGMENT_BYTES ((size_t)24 * MIB)
#define TICK_MICROSECONDS 20000
#define REQUESTS_A_TICK 4
#define CALLS_A_TICK 2000

struct request {
    struct request *next;
    char body[2040];
};

char *volatile table;
struct request *volatile requests;

__attribute__((noinline)) static void keep_request(void)
{
    struct request *request = malloc(sizeof(*request));

    memset(request->body, 1, sizeof(request->body));
    request->next = requests;
    requests = request;
}

__attribute__((noinline)) static void mark_rows(size_t first)
{
    for (size_t at = first; at < first + (size_t)16 * PAGE && at < TABLE_BYTES; at += PAGE)
        table[at]++;
}

static void work(const char *mode, long number, const volatile char *segment, int ready)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (size_t at = 0; at < SEGMENT_BYTES; at += PAGE)
        (void)segment[at];
    close(ready);
    for (size_t tick = 0;; tick++) {
        for (int i = 0; i < REQUESTS_A_TICK; i++)
            if (!strcmp(mode, "leak_all") || (!strcmp(mode, "leak_one") && number == 1))
                keep_request();
        for (int i = 0; !strcmp(mode, "churn") && i < CALLS_A_TICK; i++)
            free(requests = malloc(sizeof(*requests)));
        if (!strcmp(mode, "write"))
            mark_rows(tick * 16 * PAGE);
        usleep(TICK_MICROSECONDS);
    }
}

int main(int argc, char **argv)
{
    char *segment =
        mmap(NULL, SEGMENT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ready[2];

    if (argc != 3 || pipe(ready))
        return 2;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    signal(SIGCHLD, SIG_IGN);
    memset(segment, 1, SEGMENT_BYTES);
    table = memset(malloc(TABLE_BYTES), 1, TABLE_BYTES);
    for (long number = 0; number < strtol(argv[2], NULL, 10); number++)
        if (!fork())
            work(argv[1], number, segment, ready[1]);
    close(ready[1]);
    if (read(ready[0], segment, 1) != 0)
        return 1;
    puts("ready");
    fflush(stdout);
    for (;; usleep(5 * TICK_MICROSECONDS)) {
        if (!strcmp(argv[1], "come_and_go") && !fork()) {
            usleep(20 * TICK_MICROSECONDS);
            _exit(0);
        }
    }
}
