/* Archives that Python's zipfile wrote, and the libraries in them. */
#include "binary/zip.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "builds.h"

#define MEMBERS 6

/* Member i is "dir/i", and holds 100 * (i + 1) times the letter 'A' + i. */
static const char *make_archive(const char *before, const char *after)
{
    in_scratch("/usr/bin/python3 -c 'import zipfile\n%s\n"
               "with zipfile.ZipFile(\"a.zip\", \"w\") as archive:\n"
               " archive.writestr(\"packed\", bytes(range(60)), zipfile.ZIP_DEFLATED)\n"
               " for i in range(%d): archive.writestr(f\"dir/{i}\", chr(65 + i) * 100 * (i + 1))\n"
               " archive.comment = b\"PK\\5\\6 is in this comment, and is not the end\"'; %s",
               before, MEMBERS, after);
    return scratch_path("a.zip");
}

static void every_byte_belongs_to_its_member_or_to_none(void)
{
    static const char *const kinds[][2] = {
        {"", ""},
        {"zipfile.ZIP64_LIMIT = 250", ""},
        {"", "echo '#!/bin/sh' | cat - a.zip >b.zip; mv b.zip a.zip"},
        {"zipfile.ZIP64_LIMIT = 250", "echo '#!/bin/sh' | cat - a.zip >b.zip; mv b.zip a.zip"}};

    FOR_EACH (kind, kinds) {
        size_t size;
        const char *path = make_archive((*kind)[0], (*kind)[1]);
        const char *bytes = file_contents(path, &size);
        NMT_AUTOCLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
        unsigned found = 0;

        for (uint64_t offset = 0; offset < size + 2; offset++) {
            g_autoptr(GError) error = NULL;
            struct nmt_zip_member member;

            if (!nmt_zip_find(fd, offset, &member, &error)) {
                assert_contains(error->message, "no uncompressed member");
                continue;
            }
            int index = bytes[offset] - 'A';
            assert_string_equal(freed_later(member.name), formatted("dir/%d", index));
            assert_int_equal(member.size, 100 * (index + 1));
            assert_in_range(strspn(bytes + member.start, (char[]){bytes[offset], 0}), member.size,
                            member.size);
            found++;
        }
        assert_int_equal(found, 100 * MEMBERS * (MEMBERS + 1) / 2);
    }
}

static int file_of(const void *bytes, size_t size)
{
    int fd = memfd_create("archive", MFD_CLOEXEC);

    assert_int_equal(write(fd, bytes, size), size);
    return fd;
}

static void a_corrupt_archive_gives_no_member_outside_it(void)
{
    size_t size;
    const char *original = file_contents(make_archive("zipfile.ZIP64_LIMIT = 250", ""), &size);
    unsigned outcomes[2] = {0};

    FOR_ROUNDS (3000) {
        g_autoptr(GByteArray) copy = mutated_copy(original, size);
        size_t tail = MIN(copy->len, 600);
        g_autoptr(GError) error = NULL;
        struct nmt_zip_member member = {0};

        mutate_bytes(copy->data + copy->len - tail, tail);
        NMT_AUTOCLOSE int fd = file_of(copy->data, copy->len);
        uint64_t offset = random_below(10) ? random_below(size) : random_extreme();
        bool is_found = nmt_zip_find(fd, offset, &member, &error);

        assert_true(is_found ? offset - member.start < member.size && member.size <= copy->len &&
                                   member.start <= copy->len - member.size
                             : error != NULL);
        outcomes[is_found]++;
        g_free(member.name);
    }
    assert_true(outcomes[0] > 100 && outcomes[1] > 100);
}

static struct nmt_image *open_member(const void *bytes, size_t size)
{
    g_autofree char *archive = g_malloc0(PAGES(4) + size);
    struct nmt_zip_member member = {"lib/shop", PAGES(3), size};

    memcpy(archive + member.start, bytes, size);
    return nmt_image_open_with(file_of(archive, PAGES(4) + size), "/nonexistent/a.zip", -1,
                               &(struct nmt_image_options){.member = &member}, NULL);
}

static void a_member_reads_as_the_same_file_does_alone(void)
{
    size_t size;
    const char *program = build_shop(".", "gcc -O2 -gz");
    const char *bytes = file_contents(program, &size);
    struct nmt_image *alone = open_image(program);
    struct nmt_image *member = open_member(bytes, size);
    uint64_t address = function_address(alone, "caller");
    uint64_t offsets[2];

    assert_string_equal(member->path, "/nonexistent/a.zip!/lib/shop");
    assert_string_equal(member->file->build_id, alone->file->build_id);
    assert_true(member->is_whole);
    assert_int_equal(member->symbols->len, alone->symbols->len);
    assert_string_equal(leak_in(member, program), known_leak());
    assert_int_equal(nmt_elf_file_find_text(member->file, (const char *[]){"ready", NULL}), 0);
    assert_true(nmt_elf_file_code_offset(alone->file, address, &offsets[0]));
    assert_true(nmt_elf_file_code_offset(member->file, address, &offsets[1]));
    assert_int_equal(offsets[1], offsets[0] + PAGES(3));
    assert_int_equal(nmt_image_unwind_rule(member, address, false).saved[NMT_REG_IP].how,
                     NMT_SAVED_AT_CFA);
    nmt_image_unref(member);
    nmt_image_unref(alone);

    FOR_ROUNDS (300) {
        g_autofree uint8_t *copy = g_memdup2(bytes, size);
        size_t headers = ((const Elf64_Ehdr *)bytes)->e_shoff;
        struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH];

        mutate_bytes(copy, random_below(2) ? sizeof(Elf64_Ehdr) : 1024);
        mutate_bytes(copy + headers, size - headers);
        member = open_member(copy, random_below(10) ? size : random_below(size));
        if (member) {
            nmt_image_unwind_rule(member, address, false);
            assert_in_range(nmt_image_source_at(member, address, positions), 0, 3);
        }
        nmt_image_unref(member);
    }
}

int main(void)
{
    return RUN_TESTS(every_byte_belongs_to_its_member_or_to_none,
                     a_corrupt_archive_gives_no_member_outside_it,
                     a_member_reads_as_the_same_file_does_alone);
}
