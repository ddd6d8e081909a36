"""Each allocator's own functions. Those that Debian lacks are stand-ins with the same prototypes."""

import subprocess

import pytest
from harness import ALLOCATORS, NMTRACE, WORKLOADS, functions, run, workload

KEPT = (10 * 10000, 10)

# Like the real ones, the stand-ins' functions do not call each other.
STAND_IN = """
#include <stdlib.h>
#include <string.h>
static char pool[1 << 25];
static size_t used;
static inline __attribute__((always_inline)) void *take(size_t size)
{
    return pool + (used += size + 16) - size;
}
#define TAKES(name, size) \\
    void *name(size_t a, size_t b, size_t c, size_t d) { return take(size); }
#define COPIES(name, text) \\
    char *name(char *a, char *b) \\
    { size_t n = strlen(text); char *copy = take(n + 1); memcpy(copy, text, n); copy[n] = 0; return copy; }
#define IDLE(name) long name(void) { return ++used; }
"""

MIMALLOC_2 = [
    "mi_malloc,10000 mi_free,P",
    "mi_zalloc_aligned,10000,16 mi_free_size,P,10000",
    "mi_mallocn,10,1000 mi_cfree,P",
    "mi_malloc,7 mi_realloc_aligned,P,10000,16 mi_free_aligned,P,16",
    "mi_new_n,10,1000 mi_free,P",
    "mi_heap_calloc,mi_heap_new,10,1000 mi_free,P",
    "mi_strdup,S mi_free,P",
    "mi_strndup,S,20000 mi_free,P",
    "mi_mbsdup,S mi_free,P",
    "mi_heap_strdup,mi_heap_new,S mi_free,P",
]
MIMALLOC_3 = [
    "mi_umalloc,10000,0 mi_ufree,P,0",
    "mi_ucalloc,10,1000,0 mi_free,P",
    "mi_umalloc,7,0 mi_urealloc,P,10000,0,0 mi_free,P",
    "mi_theap_malloc,mi_theap_get_default,10000 mi_free,P",
    "mi_theap_zalloc,mi_theap_get_default,10000 mi_free,P",
    "mi_theap_calloc,mi_theap_get_default,10,1000 mi_free,P",
    "mi_umalloc,7,0 mi_theap_realloc,mi_theap_get_default,P,10000 mi_free,P",
    "mi_strdup,S mi_free,P",
    "mi_heap_strdup,mi_heap_new,S mi_free,P",
]
RPMALLOC = [
    "rpmalloc,10000 rpfree,P",
    "rpaligned_calloc,16,10,1000 rpfree,P",
    "rpmalloc,7 rpaligned_realloc,P,16,10000,7,0 rpfree,P",
    "rpmalloc_heap_alloc,rpmalloc_heap_acquire,10000 rpmalloc_heap_free,0,P",
]
SNMALLOC = [
    "sn_malloc,10000 sn_free,P",
    "sn_rust_alloc,16,10000 sn_rust_dealloc,P,16,10000",
    "sn_rust_alloc,16,7 sn_rust_realloc,P,16,7,10000 sn_rust_dealloc,P,16,10000",
]
SCUDO = ["scudo_malloc,10000 scudo_free,P", "scudo_memalign,16,10000 scudo_free,P"]
PART_OF_MIMALLOC = ["mi_malloc_aligned,10000,16 mi_free,P"]

MIMALLOC_CORE = "IDLE(_mi_malloc_generic) IDLE(mi_free) TAKES(mi_malloc_aligned, a)"
STAND_INS = {
    "mimalloc": (
        MIMALLOC_3,
        MIMALLOC_CORE + " IDLE(mi_ufree) IDLE(mi_theap_get_default) IDLE(mi_heap_new)"
        " TAKES(mi_umalloc, a) TAKES(mi_ucalloc, a * b) TAKES(mi_urealloc, b)"
        " TAKES(mi_theap_malloc, b) TAKES(mi_theap_zalloc, b) TAKES(mi_theap_calloc, b * c)"
        " TAKES(mi_theap_realloc, c) COPIES(mi_strdup, a) COPIES(mi_heap_strdup, b)",
    ),
    "rpmalloc": (
        RPMALLOC,
        "IDLE(rpmalloc_heap_acquire) IDLE(rpfree) IDLE(rpmalloc_heap_free) TAKES(rpmalloc, a)"
        " TAKES(rpaligned_calloc, b * c) TAKES(rpaligned_realloc, c) TAKES(rpmalloc_heap_alloc, b)",
    ),
    "snmalloc": (
        SNMALLOC,
        "IDLE(_ZN8snmalloc4initEv) IDLE(sn_free) IDLE(sn_rust_dealloc) TAKES(sn_malloc, a)"
        " TAKES(sn_rust_alloc, b) TAKES(sn_rust_realloc, d)",
    ),
    "scudo": (
        SCUDO,
        "IDLE(_ZN5scudo4initEv) IDLE(scudo_free) TAKES(scudo_malloc, a) TAKES(scudo_memalign, b)",
    ),
}


def build(directory, source, *flags):
    library = directory / "libembeds.so"
    command = ["gcc", "-O1", "-shared", "-fPIC", "-o", library, "-x", "c", "-", *flags]
    subprocess.run(command, input=STAND_IN + source, text=True, check=True)
    return library


def call(library, cases, *options):
    """The tables, and the live bytes and blocks of each case."""
    tables = run(workload("by_name", "calls", library, *cases), *options)
    live = {}
    for depth, case in enumerate(cases, 1):
        sites = [s for s in tables.sites("repeat") if functions(s).count("descend") == depth]
        live[case] = tuple(sum(s["malloc"][key] for s in sites) for key in ("bytes", "count"))
    return tables, live


def check_traced(library, cases, allocator, *options):
    tables, live = call(library, cases, *options)
    assert live == dict.fromkeys(cases, KEPT)
    assert tables["exact"] and tables["warnings"] == []
    assert sorted(tables["allocators"]) == ["glibc", allocator]


@pytest.mark.parametrize("returns", ["auto", "instructions"])
def test_mimalloc_2(returns):
    check_traced(ALLOCATORS["mimalloc"], MIMALLOC_2, "mimalloc", f"--returns={returns}")


@pytest.mark.parametrize("allocator", STAND_INS)
def test_allocator_beside_glibc(tmp_path, allocator):
    cases, source = STAND_INS[allocator]
    check_traced(build(tmp_path, source), cases, allocator)


@pytest.mark.parametrize("returns", ["auto", "instructions"])
def test_copied_strings_have_their_length(tmp_path, returns):
    """Around the size of the pieces in which BPF reads them."""
    lengths = [0, 1, 6142, 6143, 6144, 6145, 12286, 1000000]
    source = MIMALLOC_CORE + (
        " char *mi_strndup(char *text, size_t n)"
        " { char *copy = take(n + 1); memset(copy, 'x', n); copy[n] = 0; return copy; }"
    )
    cases = [f"mi_strndup,S,{length} mi_free,P" for length in lengths]
    _, live = call(build(tmp_path, source), cases, f"--returns={returns}")
    assert list(live.values()) == [(10 * (length + 1), 10) for length in lengths]


def test_part_of_an_allocator(tmp_path):
    check_traced(build(tmp_path, MIMALLOC_CORE), PART_OF_MIMALLOC, "mimalloc")


@pytest.mark.parametrize(
    "cases, source",
    [
        (PART_OF_MIMALLOC, "IDLE(mi_free) TAKES(mi_malloc_aligned, a)"),
        (SNMALLOC[:1], "IDLE(sn_free) TAKES(sn_malloc, a)"),
        (SNMALLOC[1:2], "IDLE(sn_rust_dealloc) TAKES(sn_rust_alloc, b)"),
    ],
    ids=["mi_malloc_aligned", "sn_malloc", "sn_rust_alloc"],
)
def test_a_name_alone_is_traced_but_names_no_allocator(tmp_path, cases, source):
    tables, live = call(build(tmp_path, source), cases)
    assert live == dict.fromkeys(cases, KEPT)
    assert tables["allocators"] == ["glibc"] and tables.warns(cases[0].split(",")[0])


@pytest.mark.parametrize(
    "source, warning",
    [
        (MIMALLOC_CORE + " TAKES(mi_future_malloc, a)", "mi_future_malloc"),
        ("IDLE(_mi_malloc_generic) TAKES(mi_malloc, a)", "no function of it that frees"),
        ('const char message[] = "mimalloc: error: ";', "hold mimalloc without its symbols"),
    ],
    ids=["unknown function", "no free", "no symbols"],
)
def test_what_cannot_be_traced_is_named(tmp_path, source, warning):
    tables, _ = call(build(tmp_path, source + " IDLE(idle)"), ["idle idle"])
    assert tables.warns(warning) and not tables["exact"]


@pytest.mark.parametrize(
    "case, warning",
    [
        ("mi_heap_new mi_heap_destroy,P", "mi_heap_destroy freed blocks"),
        ("mi_wcsdup,0 mi_free,P", "mi_wcsdup was called"),
    ],
)
def test_a_call_that_cannot_be_followed_is_named(case, warning):
    tables, _ = call(ALLOCATORS["mimalloc"], [case])
    assert tables.warns(warning) and not tables["exact"]


def test_nmtrace_itself_holds_no_allocator():
    tables = run([NMTRACE, "--version"])
    assert tables["exact"] and tables["warnings"] == []


@pytest.mark.parametrize("beside_jemalloc", [False, True])
def test_ordinary_functions_with_an_allocators_names(tmp_path, beside_jemalloc):
    source = """
        void *volatile last;
        void *via_malloc(size_t size) { last = malloc(size); return 0; }
        void *via_mallocx(size_t size) { last = calloc(size, 1); return 0; }
        void via_free(void) { free(last); }
        void je_free(void *);
        void links_jemalloc(void) { JEMALLOC; }
    """
    flags = ["-DJEMALLOC="]
    if beside_jemalloc:
        flags = ["-DJEMALLOC=je_free(0)", "-x", "none", WORKLOADS / "prefixed.a", "-lm"]
    library = build(tmp_path, source, *flags)
    cases = ["via_malloc,10000 via_free", "via_mallocx,10000 via_free"]
    # jemalloc's thread-local data is too large for dlopen.
    tables = run(["env", f"LD_PRELOAD={library}", *workload("by_name", "calls", library, *cases)])
    assert tables.live("via_malloc") == tables.live("via_mallocx") == KEPT
    assert ("jemalloc" in tables["allocators"]) == beside_jemalloc
    assert tables["exact"] and tables["warnings"] == []
