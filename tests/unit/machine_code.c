#include "machine_code.h"

#include <fcntl.h>
#include <inttypes.h>

static size_t read_snippet(const void *data, uint64_t address, void *buffer, size_t size)
{
    const struct snippet *snippet = data;

    if (address < snippet->start || address >= snippet->end)
        return 0;
    size = MIN(size, snippet->end - address);
    memcpy(buffer, (const void *)address, size);
    return size;
}

static bool starts_function(const void *data, uint64_t address)
{
    const struct snippet *snippet = data;

    return address == snippet->start || address == snippet->next_function;
}

uint64_t snippet_size(const struct snippet *snippet)
{
    return (snippet->next_function > snippet->start ? snippet->next_function : snippet->end) -
           snippet->start;
}

struct nmt_decoder *snippet_decoder(const struct snippet *snippet)
{
    return nmt_decoder_new((struct nmt_code_source){read_snippet, starts_function, NULL, snippet});
}

struct nmt_image *open_image(const char *path)
{
    struct nmt_image *image = nmt_image_open(open(path, O_RDONLY | O_CLOEXEC), path, -1, NULL);

    if (!image)
        fail_msg("cannot open %s", path);
    return image;
}

uint64_t function_address(const struct nmt_image *image, const char *name)
{
    const struct nmt_symbol *symbol = nmt_symbols_named(image->symbols, name);

    if (!symbol)
        fail_msg("%s has no function %s", image->path, name);
    return symbol ? symbol->address : 0;
}

/* A line is "ADDRESS:\tBYTES\tMNEMONIC OPERANDS". */
static void add_line(GArray *listing, const char *line)
{
    char *bytes;
    struct listed_instruction instruction = {.start = g_ascii_strtoull(line, &bytes, 16)};
    const char *tab = *bytes == ':' && bytes[1] == '\t' ? strchr(bytes + 2, '\t') : NULL;

    if (!tab)
        return;
    instruction.text = tab + 1;
    instruction.end = instruction.start;
    for (bytes += 2; g_ascii_isxdigit(*bytes); bytes += 3)
        instruction.end++;
    if (*instruction.text == 'j' || g_str_has_prefix(instruction.text, "call")) {
        char *rest;
        uint64_t target = g_ascii_strtoull(tab + strcspn(tab, " "), &rest, 16);

        instruction.target = g_str_has_prefix(rest, " <") ? target : 0;
    }
    g_array_append_val(listing, instruction);
}

GArray *objdump_listing(const char *path, uint64_t start, uint64_t end)
{
    GArray *listing = g_array_new(FALSE, FALSE, sizeof(struct listed_instruction));
    char *line =
        (char *)output_of(formatted("objdump -d -M intel --insn-width=15 "
                                    "--start-address=%" PRIu64 " --stop-address=%" PRIu64 " %s",
                                    start, end, path));

    for (char *next; *(next = strchrnul(line, '\n')); line = next + 1) {
        *next = '\0';
        add_line(listing, line);
    }
    return listing;
}
