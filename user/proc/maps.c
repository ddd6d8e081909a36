#include "proc/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"

#define DELETED " (deleted)"

static const struct {
    const char *label;
    size_t member;
} size_lines[] = {{"Rss:", offsetof(struct nmt_vma, resident)},
                  {"Pss:", offsetof(struct nmt_vma, proportional)},
                  {"Private_Clean:", offsetof(struct nmt_vma, unshared)},
                  {"Private_Dirty:", offsetof(struct nmt_vma, unshared)},
                  {"Anonymous:", offsetof(struct nmt_vma, anonymous)},
                  {"Swap:", offsetof(struct nmt_vma, swap)},
                  {"AnonHugePages:", offsetof(struct nmt_vma, transparent_huge)},
                  {"ShmemPmdMapped:", offsetof(struct nmt_vma, transparent_huge)},
                  {"FilePmdMapped:", offsetof(struct nmt_vma, transparent_huge)},
                  {"Shared_Hugetlb:", offsetof(struct nmt_vma, hugetlb)},
                  {"Private_Hugetlb:", offsetof(struct nmt_vma, hugetlb)}};

static void clear_vma(void *vma)
{
    g_free(((struct nmt_vma *)vma)->path);
}

static char *parse_path(const char *text)
{
    text += strspn(text, " ");
    GString *path = g_string_new_len(text, (gssize)strcspn(text, "\n"));

    if (g_str_has_suffix(path->str, DELETED))
        g_string_truncate(path, path->len - strlen(DELETED));
    g_string_replace(path, "\\012", "\n", 0);
    return g_string_free(path, !path->len);
}

/* "START-END rwxp OFFSET DEVICE INODE PATH" */
static bool parse_heading(const char *line, struct nmt_vma *vma)
{
    g_auto(GStrv) fields = g_strsplit(line, " ", 6);
    char *dash;

    if (g_strv_length(fields) < 5 || strlen(fields[1]) != 4)
        return false;
    *vma = (struct nmt_vma){.start = g_ascii_strtoull(fields[0], &dash, 16),
                            .offset = g_ascii_strtoull(fields[2], NULL, 16),
                            .inode = g_ascii_strtoull(fields[4], NULL, 10),
                            .prot = (fields[1][0] == 'r' ? PROT_READ : 0) |
                                    (fields[1][1] == 'w' ? PROT_WRITE : 0) |
                                    (fields[1][2] == 'x' ? PROT_EXEC : 0),
                            .shared = fields[1][3] == 's'};
    vma->end = *dash == '-' ? g_ascii_strtoull(dash + 1, NULL, 16) : 0;
    if (vma->start >= vma->end || vma->start > INT64_MAX)
        return false;
    vma->path = fields[5] ? parse_path(fields[5]) : NULL;
    return true;
}

static void parse_size_line(const char *line, struct nmt_vma *vma)
{
    for (size_t i = 0; i < G_N_ELEMENTS(size_lines); i++)
        if (*line == *size_lines[i].label && g_str_has_prefix(line, size_lines[i].label))
            G_STRUCT_MEMBER(uint64_t, vma, size_lines[i].member) +=
                g_ascii_strtoull(line + strlen(size_lines[i].label), NULL, 10) * NMT_KIB;
}

/* Mappings that merge between two reads are listed again from their new start. The later wins. */
static struct nmt_vma *append(GArray *vmas, const struct nmt_vma *vma)
{
    while (vmas->len) {
        struct nmt_vma *last = &g_array_index(vmas, struct nmt_vma, vmas->len - 1);

        if (last->start < vma->start) {
            last->end = MIN(last->end, vma->start);
            last->resident = MIN(last->resident, last->end - last->start);
            break;
        }
        g_array_set_size(vmas, vmas->len - 1);
    }
    g_array_append_vals(vmas, vma, 1);
    return &g_array_index(vmas, struct nmt_vma, vmas->len - 1);
}

GArray *nmt_maps_parse(FILE *stream)
{
    GArray *vmas = g_array_new(FALSE, FALSE, sizeof(struct nmt_vma));
    struct nmt_vma *current = NULL;
    struct nmt_vma parsed;
    g_autofree char *line = NULL;
    size_t capacity = 0;

    g_array_set_clear_func(vmas, clear_vma);
    while (getline(&line, &capacity, stream) > 0) {
        if (!g_ascii_isupper(*line))
            current = parse_heading(line, &parsed) ? append(vmas, &parsed) : NULL;
        else if (current)
            parse_size_line(line, current);
    }
    return vmas;
}

GArray *nmt_maps_read(int view, const char *name, GError **error)
{
    int fd = openat(view, name, O_RDONLY | O_CLOEXEC);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");

    if (!stream) {
        nmt_fail_errno(error, "cannot read its memory map");
        nmt_fd_close(&fd);
        return NULL;
    }
    GArray *vmas = nmt_maps_parse(stream);
    /* An exit or exec just ends the list early. Only a live address space can be read again. */
    char first;
    bool whole = !ferror(stream) && pread(fd, &first, 1, 0) == 1;
    fclose(stream);
    if (!whole || !vmas->len) {
        nmt_fail(error, ESRCH, "it exited or called exec while its memory map was being read");
        g_clear_pointer(&vmas, g_array_unref);
    }
    return vmas;
}
