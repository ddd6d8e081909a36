/* Where debug files are found, and what is said when they cannot be read. */
#include "builds.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/files.h"

#define SPLIT "gcc -O2 -gsplit-dwarf"
#define PACK "llvm-dwp -e ../../build/shop -o "
#define STRIP                                                                                      \
    "objcopy --only-keep-debug shop shop.debug; objcopy -S --add-gnu-debuglink=shop.debug shop;"
#define BY_ID                                                                                      \
    "id=../../extra/.build-id/$(readelf -n shop | sed -n 's|.*Build ID: \\(..\\)|\\1/|p');"        \
    "mkdir -p ${id%/*};"
#define DWZ "cp shop twin; dwz -m common -M /usr/lib/debug/.dwz/common shop twin;"

struct outcome {
    const char *leak;
    const char *warning;
};

/* Puts the program at /srv/shop of a root, runs `change` there, and reads it. $BUILD is outside. */
static struct outcome deploy(const char *change)
{
    in_scratch("rm -rf root extra; mkdir -p root/srv extra; cp build/shop root/srv;"
               "BUILD=$PWD/build; cd root/srv; %s",
               change);
    NMT_AUTOCLOSE int root = open(scratch_path("root"), O_PATH | O_CLOEXEC);
    struct nmt_image *image = nmt_image_open_with(
        open(scratch_path("root/srv/shop"), O_RDONLY | O_CLOEXEC), "/srv/shop", root,
        &(struct nmt_image_options){.debug_directories =
                                        (const char *[]){scratch_path("extra"), NULL}},
        NULL);
    struct outcome outcome = {.leak = leak_in(image, scratch_path("build/shop"))};

    outcome.warning = freed_later(g_strdup(nmt_image_debug_warning(image)));
    nmt_image_unref(image);
    return outcome;
}

static void assert_found(const char *change)
{
    struct outcome outcome = deploy(change);

    assert_string_equal(or_none(outcome.warning), or_none(NULL));
    assert_string_equal(outcome.leak, known_leak());
}

static void assert_refused(const char *change, const char *reason)
{
    struct outcome outcome = deploy(change);

    assert_contains(outcome.warning, "/srv/shop has debug information that cannot be read (");
    assert_contains(outcome.warning, reason);
    assert_string_equal(outcome.leak, "");
}

static void split_files_are_found_where_people_put_them(void)
{
    static const char *const changes[] = {
        "mkdir -p ..$BUILD; cp $BUILD/*.dwo ..$BUILD",
        "cp $BUILD/*.dwo .",
        "cp -r $BUILD .",
        "cp -r $BUILD ../../extra",
        PACK "shop.dwp",
        PACK "../../extra/shop.dwp",
        "mkdir -p ../usr/lib/debug/srv;" PACK "../usr/lib/debug/srv/shop.dwp",
        BY_ID PACK "$id.dwp",
        STRIP PACK "shop.debug.dwp",
        STRIP "mkdir .debug; mv shop.debug .debug;" PACK ".debug/shop.dwp",
        STRIP BY_ID "mv shop.debug $id.debug; cp $BUILD/*.dwo ${id%/*}",
        STRIP "mv shop.debug ../../extra;" PACK "shop.dwp",
        /* A file that does not fit hides none that does. */
        "llvm-dwp $BUILD/first.dwo -o ../../extra/shop.dwp;" PACK "shop.dwp",
        "echo text >shop.dwp; cp $BUILD/first.dwo ../../extra/second.dwo; cp $BUILD/*.dwo .",
    };

    build_shop("build", SPLIT);
    FOR_EACH (change, changes)
        assert_found(*change);
}

static void split_files_that_do_not_fit_give_no_line(void)
{
    static const char *const cases[][2] = {
        {"cp ../../other/*.dwo .", "/srv/second.dwo: it is from another build"},
        {"llvm-dwp ../../other/*.dwo -o shop.dwp", "/srv/shop.dwp: it is from another build"},
        {"echo text >shop.dwp", "/srv/shop.dwp: it is not a readable ELF file"},
        {"cp shop shop.dwp", "/srv/shop.dwp: it has no index of units"},
        {"head -c 2000 $BUILD/second.dwo >second.dwo", "/srv/second.dwo: it has no split DWARF"},
    };

    build_shop("build", SPLIT);
    build_shop("other", SPLIT " -O1");
    FOR_EACH (row, cases)
        assert_refused((*row)[0], (*row)[1]);
}

/* Opening a FIFO would also hang the test. */
static void no_path_leaves_the_root_and_only_regular_files_are_opened(void)
{
    static const char *const changes[] = {
        "true",
        "ln -s $BUILD/second.dwo .",
        "ln -s ../../build/second.dwo .",
        "mkdir -p ..${BUILD%/*}; ln -s $BUILD ..$BUILD",
        "mkfifo second.dwo shop.dwp; mkdir -p ..$BUILD; mkfifo ..$BUILD/second.dwo",
    };
    const char *const compilers[] = {
        SPLIT, formatted(SPLIT " -fdebug-prefix-map=%s=../build", scratch_path("build"))};

    FOR_EACH (compiler, compilers) {
        NMT_AUTOCLOSE int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        char events[4096];

        build_shop("build", *compiler);
        assert_true(inotify_add_watch(watch, scratch_path("build/second.dwo"), IN_OPEN) >= 0);
        FOR_EACH (change, changes)
            assert_refused(*change, "second.dwo is missing, and there is no /srv/shop.dwp");
        assert_int_equal(read(watch, events, sizeof(events)), -1);
    }
}

static void separate_and_shared_files_are_found_or_missed_aloud(void)
{
    static const char *const found[] = {
        DWZ "mkdir -p ../usr/lib/debug/.dwz; mv common ../usr/lib/debug/.dwz",
        DWZ "mkdir ../../extra/.dwz; mv common ../../extra/.dwz",
        "cp shop twin; mkdir ../lib; dwz -r -m ../lib/common shop twin",
    };
    static const char *const refused[][2] = {
        {DWZ "rm common", "/usr/lib/debug/.dwz/common, which dwz made for it, is missing"},
        {DWZ "cp twin common", "/srv/common: it is from another build"},
        {"cp shop twin; dwz -5 -m common shop twin", "dwz --dwarf-5"},
        {STRIP "cp ../../other/shop shop.debug", "/srv/shop.debug: it is from another build"},
        {STRIP "truncate -s 3000 shop.debug", "/srv/shop.debug: it is truncated"},
        {"objcopy -S --add-section .gnu_debugdata=shop shop", ".gnu_debugdata is corrupt"},
    };

    build_shop("build", "gcc -O2");
    build_shop("other", "gcc -O1");
    FOR_EACH (change, found)
        assert_found(*change);
    FOR_EACH (row, refused)
        assert_refused((*row)[0], (*row)[1]);
    assert_null(deploy(STRIP "rm shop.debug").warning);
}

/* Overwrites bytes, which are given as for printf, in the section. */
static const char *patch(const char *compression, const char *section, int at, const char *bytes)
{
    return formatted("objcopy --compress-debug-sections=%s shop;"
                     "start=$(objdump -h shop | awk '$2 == \"%s\" { print $6 }');"
                     "printf '%s' | dd of=shop bs=1 seek=$((0x$start + %d)) conv=notrunc",
                     compression, section, bytes, at);
}

static void sections_that_cannot_be_read_are_named(void)
{
    const char *const cases[][2] = {
        {patch("zstd", ".debug_info", 0, "\\77"),
         ".debug_info has compression of the unknown type 63"},
        {patch("zstd", ".debug_line", 24, "text"), ".debug_line has corrupt zstd data"},
        {patch("zlib", ".debug_str", 60, "text"), ".debug_str has corrupt zlib data"},
        {patch("zstd", ".debug_abbrev", 10, "\\1"), ".debug_abbrev has corrupt zstd data"},
        {patch("zstd", ".debug_info", 11, "\\77"), "would unpack to more than 2000 times its size"},
        {patch("none", ".debug_info", 4, "\\77"), "its units are damaged"},
    };

    build_shop("build", "gcc -O2");
    FOR_EACH (row, cases)
        assert_refused((*row)[0], (*row)[1]);
}

int main(void)
{
    return RUN_TESTS(split_files_are_found_where_people_put_them,
                     split_files_that_do_not_fit_give_no_line,
                     no_path_leaves_the_root_and_only_regular_files_are_opened,
                     separate_and_shared_files_are_found_or_missed_aloud,
                     sections_that_cannot_be_read_are_named);
}
