// C++ allocation, under whichever allocator is preloaded.
#include <map>
#include <new>
#include <string>
#include <vector>

#include "workload.h"

SCENARIO(arrays)
{
    char *blocks[10];

    for (auto &block : blocks)
        block = static_cast<char *>(keep(new char[MIB]));
    for (int i = 0; i < 4; i++)
        delete[] blocks[i];
}

struct alignas(256) Aligned {
    char bytes[256];
};

// Keeps 1 + 4 + 256 + 512 + 256 bytes, and frees as much again.
SCENARIO(every_form)
{
    for (bool frees : {true, false}) {
        auto *plain = static_cast<char *>(keep(new char));
        auto *quiet = static_cast<int *>(keep(new (std::nothrow) int));
        auto *aligned = static_cast<Aligned *>(keep(new Aligned));
        auto *array = static_cast<Aligned *>(keep(new Aligned[2]));
        auto *both = static_cast<Aligned *>(keep(new (std::nothrow) Aligned));

        if (frees) {
            delete plain;
            delete quiet;
            delete aligned;
            delete[] array;
            delete both;
        }
    }
}

static void give_up()
{
    throw std::bad_alloc();
}

// The same call site fails and then succeeds, by turns.
SCENARIO(throwing)
{
    int caught = 0;

    std::set_new_handler(give_up);
    for (int i = 0; i < 20; i++) {
        try {
            keep(new char[reinterpret_cast<size_t>(
                keep(reinterpret_cast<void *>(i % 2 ? 100 : MIB << 42)))]);
        } catch (const std::bad_alloc &) {
            caught++;
        }
    }
    require(caught == 10, "exceptions");
}

namespace shop
{
struct Catalog {
    std::map<int, std::string> names;

    __attribute__((noinline)) void add(int id)
    {
        names[id] = std::string(100, 'x');
    }
};
} // namespace shop

SCENARIO(containers)
{
    auto *catalog = static_cast<shop::Catalog *>(keep(new shop::Catalog));

    for (int id = 0; id < 1000; id++)
        catalog->add(id);
}

MAIN(ENTRY(arrays), ENTRY(every_form), ENTRY(throwing), ENTRY(containers))
