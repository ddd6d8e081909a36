// A service whose heap is classes in the standard containers, some of it lost.
#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <unordered_map>
#include <vector>

extern "C" {
#include "workload.h"
}

struct Record {
    virtual ~Record() = default;
};

struct Session : Record {
    std::string user;
    std::vector<int> seen;
    std::map<std::string, std::string> headers;
};

struct Audit : Record {
    std::string text;
    std::shared_ptr<Session> session;
};

struct Route : Record {
    char hops[200] = {};
};

struct Login : Record {
    char token[1000] = "session-token 0123456789";
};

// NOLINTBEGIN(cert-err58-cpp,cert-msc32-c,cert-msc51-cpp): globals are the point, and runs must
// repeat.
std::unordered_map<size_t, std::shared_ptr<Session>> sessions;
std::list<std::unique_ptr<Audit>> audits;
std::deque<std::string> recent;
std::map<std::string, std::string> settings;
std::vector<Route *> routes;
static std::mt19937 dice(1);
// NOLINTEND(cert-err58-cpp,cert-msc32-c,cert-msc51-cpp)

SITE std::string some_text(size_t least)
{
    size_t length = least + dice() % least;

    return std::string(length, static_cast<char>('a' + dice() % 26));
}

SITE void open_session(size_t id)
{
    auto session = std::make_shared<Session>();

    session->user = some_text(20);
    for (int left = static_cast<int>(dice() % 20); left > 0; left--)
        session->seen.push_back(left);
    for (int i = 0; i < 3; i++)
        session->headers[some_text(8)] = some_text(30);
    sessions[id] = session;
}

SITE void add_audit(size_t id)
{
    audits.push_back(std::make_unique<Audit>());
    audits.back()->text = some_text(40);
    audits.back()->session = sessions[id];
}

SITE void lose_text()
{
    size_t size = 48 + dice() % 32;

    snprintf(static_cast<char *>(keep(new char[size])), size, "lost buffer text");
}

SITE void lose_login()
{
    keep(new Login);
}

SITE void lose_session()
{
    auto *session = new Session;

    session->user = some_text(40);
    session->seen.resize(100);
    session->headers[some_text(20)] = some_text(30);
    keep(session);
}

// Mapping needs the lock that a reader of the process's memory takes.
SITE void report_stalls()
{
    static std::atomic<double> longest;

    std::thread([] {
        for (;; usleep(200)) {
            double start = seconds_now();

            munmap(mmap(nullptr, PAGE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
                   PAGE);
            longest = std::max(longest.load(), seconds_now() - start);
        }
    }).detach();
    for (int i = 0; i < 1000; i++)
        checkpoint(("filled " + std::to_string(longest.exchange(0) * 1e6)).c_str());
}

// A third are closed and a third audited. Every other one loses a buffer.
SITE void serve_sessions(size_t first, size_t end)
{
    for (size_t id = first; id < end; id++) {
        open_session(id);
        recent.push_back(some_text(30));
        if (recent.size() > 500)
            recent.pop_front();
        if (id % 3 == 0)
            add_audit(id);
        else if (id % 3 == 1)
            sessions.erase(id);
        if (id % 2)
            lose_text();
    }
}

// COUNT [asleep|awake|again] sessions. The last serves 2% more after its checkpoint, in two
// seconds.
SCENARIO(serve)
{
    size_t count = number(arguments[0]);
    std::string mode = arguments[1] ? arguments[1] : "";

    for (size_t i = 0; i < 8000; i++)
        settings[some_text(20) + std::to_string(i)] = some_text(30);
    serve_sessions(0, count);
    if (mode == "awake")
        report_stalls();
    else if (!mode.empty())
        checkpoint("filled");
    for (size_t step = 0; mode == "again" && step < 200; step++, usleep(10000))
        serve_sessions(count + step * count / 10000, count + (step + 1) * count / 10000);
}

// LOST HELD
SCENARIO(old_leak)
{
    for (size_t i = number(arguments[0]); i > 0; i--)
        lose_login();
    for (size_t i = number(arguments[1]); i > 0; i--)
        routes.push_back(new Route);
    wipe_stack();
}

// COUNT: lost objects that hold containers, between sessions that are closed again.
SCENARIO(lost_objects)
{
    for (size_t id = 0, count = number(arguments[0]); id < count; id++) {
        open_session(id);
        sessions.erase(id - id % 3);
        lose_session();
    }
}

// Blocks that begin with a copy of a real vtable, whose name is the target's own data.
SCENARIO(forged)
{
    static const void *type_info[2];
    static const void *vtable[4];
    static void *blocks[1000];
    Route real;
    auto *const *real_vtable = *static_cast<const void *const **>(keep(&real));

    type_info[0] = *static_cast<const void *const *>(real_vtable[-1]);
    type_info[1] = strdup("7hunter2");
    vtable[1] = type_info;
    vtable[2] = real_vtable[0];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        const void *starts[] = {vtable + 2, real_vtable + 1, real_vtable - 1,
                                reinterpret_cast<void *>(forged)};

        blocks[i] = memcpy(keep(calloc(1, 400)), &starts[i % COUNT_OF(starts)], sizeof(void *));
    }
    keep(blocks);
}

MAIN(ENTRY(serve), ENTRY(old_leak), ENTRY(lost_objects), ENTRY(forged))
