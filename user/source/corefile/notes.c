#include "source/corefile/notes.h"

#include <string.h>
#include <sys/procfs.h>

#include "thread_state.h"

#define MAX_NOTE_BYTES NMT_GIB
#define MAX_PID 0x3fffffff
#define DELETED " (deleted)"

struct note {
    const char *bytes;
    size_t size;
};

/* Notes are aligned to only four bytes. */
static uint64_t word_at(struct note note, size_t index)
{
    uint64_t word = 0;

    if (index < note.size / sizeof(word))
        memcpy(&word, note.bytes + index * sizeof(word), sizeof(word));
    return word;
}

static void read_thread(struct nmt_core_file *core, struct note note)
{
    struct nmt_thread_state thread = {0};
    struct elf_prstatus status;

    if (note.size < sizeof(status))
        return;
    memcpy(&status, note.bytes, sizeof(status));
    memcpy(thread.registers, status.pr_reg, sizeof(thread.registers));
    thread.stack_pointer = status.pr_reg[NMT_CORE_STACK_POINTER];
    thread.thread_pointer = status.pr_reg[NMT_CORE_THREAD_POINTER];
    g_array_append_val(core->threads, thread);
}

static void read_process(struct nmt_core_file *core, struct note note)
{
    struct elf_prpsinfo info;

    if (note.size < sizeof(info) || core->comm)
        return;
    memcpy(&info, note.bytes, sizeof(info));
    core->pid = info.pr_pid & MAX_PID;
    core->comm = g_strndup(info.pr_fname, sizeof(info.pr_fname));
    core->cmdline = g_strchomp(g_strndup(info.pr_psargs, sizeof(info.pr_psargs)));
}

/* A count and a page size; a start, an end and a page offset for each; and then the paths. */
static void read_files(struct note note, GArray *files)
{
    uint64_t count = word_at(note, 0);
    size_t name = count < note.size / sizeof(count) ? (2 + 3 * count) * sizeof(count) : note.size;

    for (size_t i = 0; i < count && name < note.size; i++) {
        size_t length = strnlen(note.bytes + name, note.size - name);
        struct nmt_vma file = {.start = word_at(note, 2 + 3 * i),
                               .end = word_at(note, 3 + 3 * i),
                               .offset = word_at(note, 4 + 3 * i) * word_at(note, 1),
                               .path = g_strndup(note.bytes + name, length)};

        if (g_str_has_suffix(file.path, DELETED))
            file.path[length - strlen(DELETED)] = '\0';
        file.inode = g_str_hash(file.path) | UINT64_C(1) << 32;
        g_array_append_val(files, file);
        name += length + 1;
    }
}

static uint64_t read_first_stack(struct note note)
{
    for (size_t i = 0; i < note.size / sizeof(uint64_t); i += 2)
        if (word_at(note, i) == AT_EXECFN)
            return word_at(note, i + 1);
    return 0;
}

uint64_t nmt_core_notes_read(struct nmt_core_file *core, const GElf_Phdr *segment, GArray *files)
{
    uint64_t size =
        MIN(segment->p_filesz, nmt_excess((uint64_t)core->file->status.st_size, segment->p_offset));
    Elf_Data *data =
        size && size <= MAX_NOTE_BYTES
            ? elf_getdata_rawchunk(core->file->elf, (int64_t)segment->p_offset, size, ELF_T_NHDR)
            : NULL;
    uint64_t first_stack = 0;
    size_t owner;
    size_t contents;
    GElf_Nhdr header;

    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &owner, &contents));) {
        struct note note = {(const char *)data->d_buf + contents, header.n_descsz};

        if (header.n_namesz != sizeof("CORE") ||
            memcmp((const char *)data->d_buf + owner, "CORE", sizeof("CORE")) != 0)
            continue;
        if (header.n_type == NT_PRSTATUS)
            read_thread(core, note);
        else if (header.n_type == NT_PRPSINFO)
            read_process(core, note);
        else if (header.n_type == NT_FILE)
            read_files(note, files);
        else if (header.n_type == NT_AUXV)
            first_stack = read_first_stack(note);
    }
    return first_stack;
}
