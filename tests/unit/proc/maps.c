#include "proc/maps.h"

#include <sys/mman.h>

#include "unit.h"

static GArray *parse(const char *text)
{
    FILE *stream = fmemopen((void *)text, strlen(text), "r");
    GArray *vmas = nmt_maps_parse(stream);

    fclose(stream);
    return vmas;
}

static void headings_give_sorted_ranges_and_plain_paths(void)
{
    static const struct {
        const char *text, *expected;
    } cases[] = {
        {"1000-3000 rw-p 00000000 00:00 0 \n", "1000-3000 (none);"},
        {"1000-3000 rw-p 00000000 00:00 0      [heap]", "1000-3000 [heap];"},
        {"1000-3000 r--p 00000000 08:01 7      /my files/a b (deleted)\n",
         "1000-3000 /my files/a b;"},
        {"1000-3000 r--p 00000000 08:01 7      /a\\012b\n", "1000-3000 /a\nb;"},
        {"ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0 [vsyscall]\nRss: 4 kB\n", ""},
        {"nonsense\n3000-1000 rw-p 00000000 00:00 0\n\n", ""},
        /* Mappings that merged between two reads are listed again. */
        {"1000-3000 rw-p 0 0:0 0 /a\n3000-4000 rw-p 0 0:0 0 /b\n2000-5000 rw-p 0 0:0 0 /c\n",
         "1000-2000 /a;2000-5000 /c;"},
    };

    FOR_EACH (row, cases) {
        g_autoptr(GArray) vmas = parse(row->text);
        const char *found = "";

        for (guint i = 0; i < vmas->len; i++) {
            const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

            found = formatted("%s%lx-%lx %s;", found, vma->start, vma->end, or_none(vma->path));
        }
        assert_string_equal(found, row->expected);
    }
}

static void smaps_figures_are_read_in_bytes(void)
{
    g_autoptr(GArray) vmas = parse("7f0000000000-7f0001000000 r-xs 0001a000 08:01 1234 /lib/a.so\n"
                                   "Size:  16384 kB\nRss:  4100 kB\nPss:  9 kB\n"
                                   "AnonHugePages:  2048 kB\nFilePmdMapped:  2048 kB\n"
                                   "Private_Hugetlb:  8192 kB\nSwap:  12 kB\nSwapPss:  6 kB\n"
                                   "VmFlags: rd ex\n");
    const struct nmt_vma *vma = (const void *)vmas->data;

    assert_int_equal(vmas->len, 1);
    assert_true(vma->shared && vma->prot == (PROT_READ | PROT_EXEC));
    assert_true(vma->offset == 0x1a000 && vma->inode == 1234);
    assert_int_equal(vma->resident, 4100 * NMT_KIB);
    assert_int_equal(vma->transparent_huge, 4 * NMT_MIB);
    assert_int_equal(vma->hugetlb, 8 * NMT_MIB);
    assert_int_equal(vma->swap, 12 * NMT_KIB);
}

int main(void)
{
    return RUN_TESTS(headings_give_sorted_ranges_and_plain_paths, smaps_figures_are_read_in_bytes);
}
