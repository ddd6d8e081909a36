#include "runtime/cpython/binary.h"

#include <unistd.h>

#define FIRST_WITH_OFFSETS 13
#define RELEASE_CANDIDATE 0xc

static bool has_function(const struct nmt_image *image, const char *name)
{
    return nmt_symbols_named(image->symbols, name);
}

/* As PY_VERSION_HEX. Before 3.11 only the functions that each release added tell. */
static uint32_t version_of(const struct nmt_image *image, const GArray *variables)
{
    const struct nmt_symbol *symbol = nmt_symbols_named(variables, "Py_Version");
    uint32_t version = 0;

    if (symbol)
        nmt_elf_file_read_constant(image->file, symbol->address, &version, sizeof(version));
    else if (has_function(image, "Py_NewRef"))
        version = 0x030a00f0;
    else if (has_function(image, "PyFrame_GetCode"))
        version = 0x030900f0;
    return version;
}

static bool adopt_published(const struct nmt_image *image, struct nmt_python_binary *binary)
{
    uint64_t published[NMT_PY_PUBLISHED_WORDS];

    for (guint i = 0; i < image->file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->file->segments, GElf_Phdr, i);
        uint64_t offset = binary->runtime - segment->p_vaddr;

        if (offset < segment->p_filesz)
            return pread(image->file->fd, published, sizeof(published),
                         (off_t)(segment->p_offset + offset)) == sizeof(published) &&
                   nmt_python_layout_adopt(&binary->layout, published);
    }
    return false;
}

static const char *examine(const struct nmt_image *image, struct nmt_python_binary *binary)
{
    g_autoptr(GArray) variables = nmt_image_objects(image);
    const struct nmt_symbol *runtime = nmt_symbols_named(variables, "_PyRuntime");
    uint32_t version = version_of(image, variables);
    const struct nmt_python_layout *layout = nmt_python_layout_of(version >> 16 & 0xff);

    if (version)
        g_snprintf(binary->version, sizeof(binary->version), "%u.%u", version >> 24,
                   version >> 16 & 0xff);
    if (!runtime || !layout || version >> 24 != 3 || (version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return "not a release from 3.9 to 3.14";
    if (has_function(image, "_Py_DecRefShared"))
        return "a free-threaded build";
    /* The second made objects longer, until the list of all objects moved out of them. */
    if (has_function(image, "_Py_NegativeRefcount") ||
        (layout->minor < FIRST_WITH_OFFSETS && has_function(image, "_Py_ForgetReference")))
        return "a debug build";
    binary->layout = *layout;
    binary->runtime = runtime->address;
    const struct nmt_symbol *code_type = nmt_symbols_named(variables, "PyCode_Type");
    if (code_type)
        binary->code_destructor =
            (struct nmt_symbol){.address = nmt_elf_file_read_pointer(
                                    image->file, code_type->address + NMT_PY_TYPE_DESTRUCTOR),
                                .name = "code_dealloc"};
    if (layout->minor >= FIRST_WITH_OFFSETS && !adopt_published(image, binary))
        return "a build whose published offsets cannot be read";
    binary->layout.walk.interpreters += runtime->address;
    return NULL;
}

static void *recognise(struct nmt_image *image, G_GNUC_UNUSED const void *data)
{
    struct nmt_python_binary *binary = g_new0(struct nmt_python_binary, 1);

    binary->obstacle = examine(image, binary);
    return binary;
}

const struct nmt_python_binary *nmt_python_binary_of(struct nmt_image *image)
{
    /* PyPy and others copy the public functions, but have no such collector. */
    return has_function(image, "PyEval_EvalCode") && has_function(image, "PyGC_Collect")
               ? nmt_image_derive(image, "cpython", recognise, NULL, g_free)
               : NULL;
}
