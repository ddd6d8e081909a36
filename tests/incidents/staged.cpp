// Services in trouble, and some that only look it. Each says "running" once its trouble is old, and
// then goes on for ever. A comment names each line that a test looks for.
#include <cstdint>
#include <malloc.h>
#include <map>
#include <string>
#include <sys/mman.h>
#include <utility>
#include <vector>

extern "C" {
#include "forever.h"
}

struct Record {
    virtual ~Record() = default;
};

struct Session : Record {
    char token[1000] = "session-token 0123456789";
};

struct Route : Record {
    char hops[200] = {};
};

std::vector<Route *> routes;
std::map<std::string, std::string> notes;
std::vector<void *> pool;

static uint32_t roll()
{
    static uint32_t state = 1;

    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

SITE void login()
{
    keep(new Session); // line: login
}

// LOGINS ROUTES STEPS: after those, one more login in so many steps, or none for 0.
SCENARIO(old_leak)
{
    size_t period = number(arguments[2]);

    for (size_t i = number(arguments[0]); i > 0; i--)
        login();
    for (size_t i = number(arguments[1]); i > 0; i--)
        routes.push_back(new Route);
    say_running();
    for (size_t step = 0;; step++, usleep(20000)) {
        for (size_t i = 0; i < 10; i++)
            free(keep(malloc(300 + i)));
        if (period && step % period == 0)
            login();
    }
}

SITE void log_event()
{
    keep(memset(keep(malloc(2000)), 1, 2000)); // line: log_event
}

template <int NUMBER> SITE void handle()
{
    log_event();
    keep(nullptr);
}

template <int... NUMBERS> static void handle_all(std::integer_sequence<int, NUMBERS...>)
{
    (handle<NUMBERS>(), ...);
}

SITE void take_note(int step)
{
    notes[std::to_string(step)] = std::string(6000, 'x');
}

// One function leaks through forty callers, each of which is smaller than an honest table.
SCENARIO(many_callers)
{
    for (int step = 0;; step++, usleep(step > 200 ? 30000 : 0)) {
        handle_all(std::make_integer_sequence<int, 40>{});
        take_note(step);
        if (step == 200)
            say_running();
    }
}

SITE void *refresh_entry()
{
    return memset(keep(malloc(4000)), 1, 4000);
}

// Each entry is replaced once a minute, so a late tracer sees allocations and no frees of its own.
SCENARIO(replacing_pool)
{
    for (int i = 0; i < 30000; i++)
        pool.push_back(refresh_entry());
    say_running();
    for (size_t step = 0;; step++, usleep(2000)) {
        free(pool[step % pool.size()]);
        pool[step % pool.size()] = refresh_entry();
    }
}

static void *job(void *unused)
{
    char scratch[256 * KIB];

    keep(memset(scratch, 1, sizeof(scratch)));
    return unused;
}

SITE void start_job()
{
    pthread_t thread;

    require(pthread_create(&thread, nullptr, job, nullptr) == 0, "create"); // line: start_job
}

SCENARIO(unjoined)
{
    for (int step = 0;; step++, usleep(step > 200 ? 50000 : 1000)) {
        start_job();
        if (step == 200)
            say_running();
    }
}

// For an allocator that gives memory back at once. MADV_COLLAPSE does the work of khugepaged.
SCENARIO(huge_refill)
{
    const size_t huge = 2 * MIB;
    const int collapse = 25;

    for (int i = 0; i < 3200; i++)
        pool.push_back(memset(keep(malloc(64 * KIB)), 1, 64 * KIB));
    for (size_t i = 0; i < pool.size(); i++)
        if (i % 32)
            free(std::exchange(pool[i], nullptr));
    for (void *block : pool)
        if (block)
            madvise(static_cast<char *>(block) - reinterpret_cast<size_t>(block) % huge, huge,
                    collapse);
    say_running();
    pause();
}

static size_t mixed_size()
{
    return 16 + roll() % (size_t{32} << roll() % 8);
}

SITE void *serve_request(size_t size)
{
    return memset(keep(malloc(size)), 1, size);
}

SITE size_t forget_request(size_t size)
{
    return malloc_usable_size(memset(keep(malloc(size)), 2, size)); // line: forget_request
}

SITE size_t forget_upload(size_t size)
{
    keep(memset(keep(malloc(size)), 3, size)); // line: forget_upload
    return size;
}

static void churn(int requests)
{
    for (int i = 0; i < requests; i++) {
        void *&slot = pool[roll() % pool.size()];

        free(slot);
        slot = serve_request(mixed_size());
    }
}

// BYTES [SIZE]: flat out, and meanwhile so many lost a second, in the same sizes or in that one.
SCENARIO(leak_under_churn)
{
    double rate = static_cast<double>(number(arguments[0]));
    double began = seconds_now() - 30;
    double lost = 0;

    pool.resize(4096);
    for (long step = 0;; step++) {
        churn(100);
        while (lost < rate * (seconds_now() - began))
            lost += static_cast<double>(arguments[1] ? forget_upload(number(arguments[1]))
                                                     : forget_request(mixed_size()));
        if (step == 1000)
            say_running();
    }
}

// COUNT: one allocation in so many is lost.
SCENARIO(rare_leak)
{
    pool.resize(4096);
    for (long step = 0;; step++) {
        churn(static_cast<int>(number(arguments[0])) - 1);
        forget_request(mixed_size());
        if (step == 2000)
            say_running();
    }
}

SITE void handle_request()
{
    size_t size = mixed_size();
    void *buffer = memset(keep(malloc(size)), 1, size); // line: handle_request

    if (roll() % 20)
        free(buffer);
}

// The function that frees nearly all its blocks is the one that leaks.
SCENARIO(error_path)
{
    pool.resize(4096);
    for (long step = 0;; step++) {
        churn(200);
        handle_request();
        if (step == 100000)
            say_running();
    }
}

SITE void map_buffer()
{
    void *buffer = mmap(nullptr, 256 * KIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    require(buffer != MAP_FAILED, "mmap");
    memset(buffer, 1, 256 * KIB);
}

SCENARIO(unmapped_never)
{
    for (int step = 0;; step++, usleep(step > 100 ? 100000 : 0)) {
        map_buffer();
        if (step == 100)
            say_running();
    }
}

MAIN(ENTRY(old_leak), ENTRY(many_callers), ENTRY(replacing_pool), ENTRY(unjoined),
     ENTRY(huge_refill), ENTRY(leak_under_churn), ENTRY(rare_leak), ENTRY(error_path),
     ENTRY(unmapped_never))
