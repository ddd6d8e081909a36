#include "core/mapped_files.h"

#include <errno.h>

/* In one file. A compiler at run time makes thousands of shared mappings of one. */
#define MAX_OFFSETS 4096
#define MAX_SHARED_OFFSETS 16

static void clear_file(void *data)
{
    struct nmt_mapped_file *file = data;

    g_free(file->mapping.path);
    nmt_image_unref(file->image);
    g_clear_error(&file->error);
}

GArray *nmt_mapped_files_new(void)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(struct nmt_mapped_file));

    g_array_set_clear_func(files, clear_file);
    return files;
}

static bool is_same_file(const struct nmt_vma *one, const struct nmt_vma *other)
{
    return one->inode == other->inode && g_str_equal(one->path, other->path);
}

/* Each mapping of a zip archive may be of another library. */
static const struct nmt_mapped_file *find(const GArray *files, const struct nmt_vma *mapping)
{
    const struct nmt_mapped_file *found = NULL;

    for (guint i = 0; files && i < files->len; i++) {
        const struct nmt_mapped_file *file = &g_array_index(files, struct nmt_mapped_file, i);

        if (!is_same_file(&file->mapping, mapping))
            continue;
        if (file->mapping.offset == mapping->offset)
            return file;
        if (!found && (!file->image || nmt_image_is_mapped_by(file->image, mapping)))
            found = file;
    }
    return found;
}

void nmt_mapped_files_add(GArray *files, const struct nmt_vma *mapping)
{
    struct nmt_mapped_file file = {.mapping = *mapping};
    unsigned offsets = 0;

    for (guint i = 0; i < files->len; i++) {
        const struct nmt_vma *known = &g_array_index(files, struct nmt_mapped_file, i).mapping;

        if (is_same_file(known, mapping) &&
            (known->offset == mapping->offset ||
             ++offsets >= (mapping->shared ? MAX_SHARED_OFFSETS : MAX_OFFSETS)))
            return;
    }
    file.mapping.path = g_strdup(mapping->path);
    g_array_append_val(files, file);
}

void nmt_mapped_files_open(GArray *files, const struct nmt_handle *handle, bool with_lines)
{
    for (guint i = 0; i < files->len; i++) {
        struct nmt_mapped_file *file = &g_array_index(files, struct nmt_mapped_file, i);

        file->image = handle->type->open_image(handle, &file->mapping, &file->error);
        if (file->image && with_lines)
            nmt_image_load_lines(file->image);
    }
}

struct nmt_image *nmt_mapped_files_image(const GArray *files, const struct nmt_vma *mapping,
                                         GError **error)
{
    const struct nmt_mapped_file *file = find(files, mapping);

    if (!file)
        nmt_fail(error, ETIMEDOUT, "opening it took too long");
    else if (file->error)
        g_propagate_error(error, g_error_copy(file->error));
    return file ? file->image : NULL;
}
