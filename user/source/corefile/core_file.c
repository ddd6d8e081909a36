#include "source/corefile/core_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "source/corefile/notes.h"
#include "thread_state.h"

#define MAX_SEGMENTS 4000000
#define USER_SPACE_END (UINT64_C(1) << 56)

struct segment {
    uint64_t start, end; /* of what is stored */
    uint64_t offset;
};

static void clear_vma(void *vma)
{
    g_free(((struct nmt_vma *)vma)->path);
}

static GArray *new_vmas(void)
{
    GArray *vmas = g_array_new(FALSE, FALSE, sizeof(struct nmt_vma));

    g_array_set_clear_func(vmas, clear_vma);
    return vmas;
}

bool nmt_core_file_read(void *core, uint64_t address, void *buffer, size_t size)
{
    const struct nmt_core_file *from = core;

    for (size_t done = 0, part; done < size; done += part) {
        const struct segment *segment = nmt_ranges_find(from->segments, address + done);

        part = segment ? MIN(size - done, segment->end - address - done) : 0;
        if (!part ||
            pread(from->file->fd, (char *)buffer + done, part,
                  (off_t)(segment->offset + address + done - segment->start)) != (ssize_t)part)
            return false;
    }
    return true;
}

static bool is_sound(uint64_t start, uint64_t end)
{
    return start < end && end <= USER_SPACE_END && (start | end) % NMT_PAGE_SIZE == 0;
}

/* Segments come in the order of their addresses and of their places in the file. */
static void add_segment(struct nmt_core_file *core, const GElf_Phdr *header, uint64_t *file_done)
{
    const struct nmt_vma *last =
        core->vmas->len ? &g_array_index(core->vmas, struct nmt_vma, core->vmas->len - 1) : NULL;
    struct nmt_vma vma = {.start = header->p_vaddr,
                          .end = header->p_vaddr + header->p_memsz,
                          .prot = (header->p_flags & PF_R ? PROT_READ : 0) |
                                  (header->p_flags & PF_W ? PROT_WRITE : 0) |
                                  (header->p_flags & PF_X ? PROT_EXEC : 0)};

    if (!is_sound(vma.start, vma.end) || (last && vma.start < last->end))
        return;
    uint64_t wanted = MIN(header->p_filesz, header->p_memsz);
    uint64_t room = header->p_offset < *file_done
                        ? 0
                        : nmt_excess((uint64_t)core->file->status.st_size, header->p_offset);
    struct segment segment = {vma.start, vma.start + nmt_page_floor(MIN(wanted, room)),
                              header->p_offset};

    g_array_append_val(core->vmas, vma);
    nmt_spans_add(core->missing, segment.end, vma.start + wanted);
    if (segment.start < segment.end) {
        g_array_append_val(core->segments, segment);
        *file_done = segment.offset + segment.end - segment.start;
    }
}

/* gcore has no segment at all for a file's mapping that it leaves out. */
static void name_files(struct nmt_core_file *core, GArray *files)
{
    g_autoptr(GArray) absent = g_array_new(FALSE, FALSE, sizeof(struct nmt_vma));
    uint64_t done = 0;

    g_array_sort(files, nmt_compare_words);
    for (guint i = 0; i < files->len; i++) {
        struct nmt_vma *file = &g_array_index(files, struct nmt_vma, i);
        guint index = nmt_ranges_search(core->vmas, file->start);
        struct nmt_vma *vma =
            index < core->vmas->len ? &g_array_index(core->vmas, struct nmt_vma, index) : NULL;

        if (!is_sound(file->start, file->end) || file->start < done)
            continue;
        done = file->end;
        if (vma && vma->start == file->start) {
            file->prot = vma->prot;
            file->end = vma->end;
            *vma = *file;
            file->path = NULL;
        } else if (!vma || vma->start >= file->end) {
            g_array_append_vals(absent, file, 1);
            file->path = NULL;
        }
    }
    g_array_sort(g_array_append_vals(core->vmas, absent->data, absent->len), nmt_compare_words);
}

/* The kernel leaves a hole for each page that was never touched, and gcore writes zeros. */
static void find_stored(struct nmt_core_file *core, const struct segment *segment, uint8_t *buffer)
{
    static const uint8_t zeros[NMT_PAGE_SIZE];

    for (uint64_t at = segment->start; at < segment->end;) {
        off_t data =
            lseek(core->file->fd, (off_t)(segment->offset + at - segment->start), SEEK_DATA);

        if (data < 0 && errno == ENXIO)
            return;
        at = data < 0 ? at : segment->start + nmt_page_floor((uint64_t)data - segment->offset);
        size_t size = MIN(nmt_excess(segment->end, at), NMT_WINDOW_BYTES);
        if (!nmt_core_file_read(core, at, buffer, size))
            nmt_spans_add(core->missing, at, at + size);
        else
            for (size_t page = 0; page < size; page += NMT_PAGE_SIZE)
                if (memcmp(buffer + page, zeros, NMT_PAGE_SIZE) != 0)
                    nmt_spans_add(core->stored, at + page, at + page + NMT_PAGE_SIZE);
        at += size;
    }
}

static void measure(struct nmt_core_file *core)
{
    g_autofree uint8_t *buffer = g_malloc(NMT_WINDOW_BYTES);

    for (guint i = 0; i < core->segments->len; i++)
        find_stored(core, &g_array_index(core->segments, struct segment, i), buffer);
    nmt_spans_seal(core->stored);
    nmt_spans_seal(core->missing);
    for (guint i = 0; i < core->vmas->len; i++) {
        struct nmt_vma *vma = &g_array_index(core->vmas, struct nmt_vma, i);

        vma->resident = vma->proportional = nmt_spans_measure(core->stored, vma->start, vma->end);
    }
}

static bool read_headers(struct nmt_core_file *core, GError **error)
{
    g_autoptr(GArray) files = new_vmas();
    uint64_t first_stack = 0;
    uint64_t file_done = 0;
    bool has_notes = false;
    GElf_Ehdr header;
    GElf_Phdr segment;

    if (gelf_getehdr(core->file->elf, &header)->e_type != ET_CORE)
        return nmt_fail(error, ENOEXEC, "it is an ELF file, but not a core file");
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(core->file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            add_segment(core, &segment, &file_done);
        else if (segment.p_type == PT_NOTE && !has_notes)
            first_stack = nmt_core_notes_read(core, &segment, files);
        has_notes |= segment.p_type == PT_NOTE;
    }
    if (!core->vmas->len)
        return nmt_fail(error, EBADMSG, "it lists no memory; it may be cut off within its headers");
    core->has_files = files->len;
    name_files(core, files);

    struct nmt_vma *stack = nmt_ranges_find(core->vmas, first_stack);
    if (stack && !stack->path)
        stack->path = g_strdup("[stack]");
    measure(core);
    return true;
}

struct nmt_core_file *nmt_core_file_open(const char *path, GError **error)
{
    int fd = nmt_file_open_regular(AT_FDCWD, path);
    struct nmt_elf_file *file = fd < 0 ? NULL : nmt_elf_file_open(fd, error);

    if (fd < 0)
        nmt_fail_errno(error, "it cannot be opened as a regular file");
    if (!file)
        return NULL;

    struct nmt_core_file *core = g_new(struct nmt_core_file, 1);
    *core = (struct nmt_core_file){.file = file,
                                   .segments = g_array_new(FALSE, FALSE, sizeof(struct segment)),
                                   .vmas = new_vmas(),
                                   .stored = nmt_spans_new(),
                                   .missing = nmt_spans_new(),
                                   .threads =
                                       g_array_new(FALSE, FALSE, sizeof(struct nmt_thread_state))};
    if (!read_headers(core, error))
        g_clear_pointer(&core, nmt_core_file_free);
    return core;
}

void nmt_core_file_free(struct nmt_core_file *core)
{
    nmt_elf_file_free(core->file);
    g_array_unref(core->segments);
    g_array_unref(core->vmas);
    g_array_unref(core->stored);
    g_array_unref(core->missing);
    g_array_unref(core->threads);
    g_free(core->comm);
    g_free(core->cmdline);
    g_free(core);
}

bool nmt_core_file_is_elf(const char *path)
{
    NMT_AUTOCLOSE int fd = nmt_file_open_regular(AT_FDCWD, path);
    char magic[SELFMAG];

    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}
