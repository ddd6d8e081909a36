#include "runtime/go/table.h"

#include <string.h>

#include "base/arithmetic.h"

#define MAX_NAME_BYTES 4096
#define MAX_FRAME_BYTES (1 << 30)
#define VALUES_OF_INLINING 2
#define DATA_OF_INLINING 3
#define ABSENT UINT32_MAX

enum {
    FLAG_OUTERMOST = 1 << 0,
    FLAG_MOVES_STACK = 1 << 1
};

struct entry {
    uint32_t start; /* from the text's */
    uint32_t function;
};

/* The runtime's _func. Go 1.20 put a word before its last. Its two lists of offsets follow. */
struct function {
    uint32_t start;
    uint32_t name;
    uint32_t unused[2];
    uint32_t frame_sizes;
    uint32_t files;
    uint32_t lines;
    uint32_t value_count;
    uint32_t unit;
    uint8_t id;
    uint8_t flags;
    uint8_t padding;
    uint8_t data_count;
};

struct place {
    struct function function;
    uint64_t lists;
    uint64_t start;
};

struct inlined_call {
    const char *name;
    uint64_t call;
};

struct nmt_go_table {
    struct nmt_code_table code_table;
    const struct nmt_elf_file *file;
    struct nmt_go_module module;
    struct nmt_go_table_header header;
    uint8_t *bytes;
    uint64_t size;
    GArray *symbols; /* in the order of the entries */
};

static bool fetch(const struct nmt_go_table *table, uint64_t offset, void *buffer, size_t size)
{
    if (offset > table->size || size > table->size - offset)
        return false;
    memcpy(buffer, table->bytes + offset, size);
    return true;
}

static uint32_t word_at(const struct nmt_go_table *table, uint64_t offset)
{
    uint32_t word;

    return fetch(table, offset, &word, sizeof(word)) ? word : ABSENT;
}

/* NULL unless a whole text begins there, in the part of the table from `start` to `end`. */
static const char *text_at(const struct nmt_go_table *table, uint64_t start, uint64_t end,
                           uint32_t offset)
{
    const char *text = offset < end - start ? (const char *)table->bytes + start + offset : NULL;

    return text && *text && (!offset || !text[-1]) &&
                   memchr(text, '\0', MIN(end - start - offset, MAX_NAME_BYTES))
               ? text
               : NULL;
}

static const char *name_at(const struct nmt_go_table *table, uint32_t offset)
{
    return text_at(table, table->header.names, table->header.units, offset);
}

static bool read_function(const struct nmt_go_table *table, uint64_t index, struct place *place)
{
    const size_t head = offsetof(struct function, id);
    const size_t tail = sizeof(struct function) - head;
    struct entry entry;

    if (!fetch(table, table->header.functions + index * sizeof(entry), &entry, sizeof(entry)))
        return false;
    uint64_t offset = table->header.functions + entry.function;
    place->start = table->module.text + entry.start;
    place->lists = offset + sizeof(struct function) +
                   (table->header.magic == NMT_GO_TABLE_1_20 ? sizeof(uint32_t) : 0);
    return fetch(table, offset, &place->function, head) &&
           fetch(table, place->lists - tail, (uint8_t *)&place->function + head, tail) &&
           place->function.start == entry.start;
}

const struct nmt_symbol *nmt_go_table_at(const struct nmt_go_table *table, uint64_t address)
{
    return nmt_symbols_at(table->symbols, address);
}

static bool find_function(const struct nmt_go_table *table, uint64_t address, struct place *place)
{
    const struct nmt_symbol *symbol = nmt_go_table_at(table, address);

    return symbol &&
           read_function(table, (uint64_t)(symbol - (struct nmt_symbol *)table->symbols->data),
                         place);
}

static bool next_number(const struct nmt_go_table *table, uint64_t *at, uint32_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 32 && *at < table->header.functions; shift += 7) {
        uint8_t byte = table->bytes[(*at)++];

        *number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* A list of changes, each with the bytes of code for which it holds. Negative if there is none. */
static int32_t value_at(const struct nmt_go_table *table, const struct place *place, uint32_t list,
                        uint64_t address)
{
    uint64_t at = table->header.values + list;
    uint64_t end = place->start;
    uint32_t value = UINT32_MAX;

    for (uint32_t change, length; list && next_number(table, &at, &change) &&
                                  (change || end == place->start) &&
                                  next_number(table, &at, &length) && length;) {
        value += -(change & 1) ^ change >> 1;
        end += length;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

enum inlining {
    NOT_INLINED,
    INLINED,
    DAMAGED
};

static enum inlining find_inlined(const struct nmt_go_table *table, const struct place *place,
                                  uint64_t address, struct inlined_call *found)
{
    const struct function *function = &place->function;
    bool is_old = table->header.magic == NMT_GO_TABLE_1_18;
    uint32_t words[5];
    size_t size = is_old ? sizeof(words) : sizeof(words) - sizeof(*words);

    if (function->value_count <= VALUES_OF_INLINING || function->data_count <= DATA_OF_INLINING)
        return NOT_INLINED;
    uint32_t tree =
        word_at(table, place->lists +
                           sizeof(uint32_t) * ((uint64_t)function->value_count + DATA_OF_INLINING));
    int32_t index =
        value_at(table, place, word_at(table, place->lists + sizeof(uint32_t) * VALUES_OF_INLINING),
                 address);
    if (tree == ABSENT || index < 0)
        return NOT_INLINED;
    if (!table->module.function_data ||
        nmt_elf_file_read(table->file, table->module.function_data + tree + (uint64_t)index * size,
                          words, size) != size ||
        !nmt_elf_file_unchanged(table->file))
        return DAMAGED;
    *found = (struct inlined_call){name_at(table, words[is_old ? 3 : 1]),
                                   place->start + words[is_old ? 4 : 2]};
    return found->name && nmt_go_table_at(table, found->call) == nmt_go_table_at(table, address)
               ? INLINED
               : DAMAGED;
}

uint64_t nmt_go_table_inlined_at(const struct nmt_go_table *table, uint64_t address)
{
    struct inlined_call inlined;
    struct place place;

    return find_function(table, address, &place) &&
                   find_inlined(table, &place, address, &inlined) == INLINED
               ? inlined.call
               : 0;
}

static struct nmt_source_position position_at(const struct nmt_go_table *table,
                                              const struct place *place, uint64_t address)
{
    const struct nmt_go_table_header *header = &table->header;
    int32_t file = value_at(table, place, place->function.files, address);
    int32_t line = value_at(table, place, place->function.lines, address);
    uint64_t slot = header->units + ((uint64_t)place->function.unit + (uint32_t)file) * 4;

    if (file < 0 || line <= 0 || slot >= header->files)
        return (struct nmt_source_position){0};
    return (struct nmt_source_position){
        .file = text_at(table, header->files, header->values, word_at(table, slot)),
        .line = (unsigned)line};
}

/* Past the deepest inlining that fits, the innermost calls and the real function stay. */
static unsigned source_at(const struct nmt_code_table *code_table, uint64_t address,
                          struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH])
{
    const struct nmt_go_table *table = (const struct nmt_go_table *)code_table;
    struct inlined_call inlined;
    struct place place;

    if (!table->module.function_data || !find_function(table, address, &place))
        return 0;
    for (unsigned depth = 0; depth < 8 * NMT_MAX_INLINE_DEPTH; depth++) {
        enum inlining inlining = find_inlined(table, &place, address, &inlined);
        unsigned index = MIN(depth, NMT_MAX_INLINE_DEPTH - 1);

        if (inlining == DAMAGED)
            break;
        positions[index] = position_at(table, &place, address);
        positions[index].function =
            inlining == INLINED ? inlined.name : nmt_go_table_at(table, address)->name;
        if (inlining == NOT_INLINED)
            return index + 1;
        address = inlined.call;
    }
    positions[0] = (struct nmt_source_position){0};
    return 0;
}

bool nmt_go_table_rule(const struct nmt_go_table *table, uint64_t address,
                       struct nmt_unwind_rule *rule)
{
    struct place place;
    int32_t size = find_function(table, address, &place)
                       ? value_at(table, &place, place.function.frame_sizes, address)
                       : -1;

    if (size < 0 || size > MAX_FRAME_BYTES)
        return false;
    /* The frame pointer's rule has the return address, and that no other register is kept. */
    *rule = nmt_frame_pointer_rule();
    rule->cfa_base = NMT_REG_SP;
    rule->cfa_offset = size + (int32_t)sizeof(uint64_t);
    if (!size)
        rule->saved[NMT_REG_BP].how = NMT_SAVED_UNCHANGED;
    /* A signal handler makes it seem that the code which it interrupted has called this. */
    rule->signal_frame = g_str_equal(nmt_go_table_at(table, address)->name, "runtime.asyncPreempt");
    if (place.function.flags & FLAG_OUTERMOST)
        rule->kind = NMT_RULE_OUTERMOST;
    else if (place.function.flags & FLAG_MOVES_STACK)
        rule->kind = NMT_RULE_NONE;
    return true;
}

static bool unwind_rule(const struct nmt_code_table *table, uint64_t address,
                        struct nmt_unwind_rule *rule)
{
    return nmt_go_table_rule((const struct nmt_go_table *)table, address, rule);
}

/* As Go prints them, the arguments of a generic function are "[...]". Names only get shorter. */
static void shorten_generic_names(struct nmt_go_table *table)
{
    const size_t kept = strlen("[...");
    char *end = (char *)table->bytes + table->header.units;

    for (char *name = (char *)table->bytes + table->header.names, *stop;
         name < end && (stop = memchr(name, '\0', (size_t)(end - name))); name = stop + 1) {
        char *open = strchr(name, '[');
        char *close = open ? strrchr(open, ']') : NULL;

        if (!close || close - open <= (ptrdiff_t)kept || g_str_has_prefix(name, "type"))
            continue;
        memset(open + 1, '.', kept - 1);
        memmove(open + kept, close, (size_t)(stop - close));
        memset(open + kept + (stop - close), 0, (size_t)(close - open) - kept);
    }
}

static bool has_sound_header(const struct nmt_go_table *table)
{
    const struct nmt_go_table_header *header = &table->header;

    return header->names >= sizeof(*header) && header->names <= header->units &&
           header->units <= header->files && header->files <= header->values &&
           header->values <= header->functions && header->functions <= table->size &&
           header->function_count < (table->size - header->functions) / sizeof(struct entry);
}

/* One entry that is out of order, or not of the function that it points to, spoils them all. */
static bool list_functions(struct nmt_go_table *table)
{
    uint64_t offset;

    for (uint64_t i = 0; i < table->header.function_count; i++) {
        uint32_t end = word_at(table, table->header.functions + (i + 1) * sizeof(struct entry));
        struct place place;

        if (!read_function(table, i, &place) || end < place.function.start ||
            !nmt_elf_file_code_offset(table->file, place.start, &offset))
            return false;
        struct nmt_symbol symbol = {.address = place.start,
                                    .name = name_at(table, place.function.name),
                                    .size = end - place.function.start};
        if (!symbol.name)
            symbol = (struct nmt_symbol){.address = place.start, .name = ""};
        g_array_append_val(table->symbols, symbol);
    }
    return table->symbols->len;
}

struct nmt_go_table *nmt_go_table_open(const struct nmt_elf_file *file,
                                       const struct nmt_go_module *module)
{
    struct nmt_go_table *table = g_new(struct nmt_go_table, 1);
    uint64_t size = nmt_excess(module->table.end, module->table.start);

    *table = (struct nmt_go_table){{unwind_rule, source_at},
                                   file,
                                   *module,
                                   .bytes = g_malloc(size + 1),
                                   .symbols = nmt_symbols_new()};
    table->size = nmt_elf_file_read(file, module->table.start, table->bytes, size);
    if (fetch(table, 0, &table->header, sizeof(table->header)) && has_sound_header(table)) {
        shorten_generic_names(table);
        if (list_functions(table))
            return table;
    }
    nmt_go_table_free(table);
    return NULL;
}

void nmt_go_table_free(struct nmt_go_table *table)
{
    if (!table)
        return;
    g_array_unref(table->symbols);
    g_free(table->bytes);
    g_free(table);
}

/* The table's names replace those of the symbol table, so that stripping changes none. */
void nmt_go_table_install(const struct nmt_go_table *table, struct nmt_image *image)
{
    struct nmt_symbol *symbols = (struct nmt_symbol *)image->symbols->data;
    guint kept = 0;

    for (guint i = 0; i < image->symbols->len; i++)
        if (!nmt_go_table_at(table, symbols[i].address))
            symbols[kept++] = symbols[i];
    g_array_set_size(image->symbols, kept);
    g_array_append_vals(image->symbols, table->symbols->data, table->symbols->len);
    nmt_symbols_seal(image->symbols);
    image->code_table = &table->code_table;
}

const struct nmt_symbol *nmt_go_table_named(const struct nmt_go_table *table, const char *name)
{
    const struct nmt_symbol *found = NULL;

    for (guint i = 0; i < table->symbols->len; i++) {
        const struct nmt_symbol *symbol = &g_array_index(table->symbols, struct nmt_symbol, i);

        if ((!found || symbol->size > found->size) && g_str_equal(symbol->name, name))
            found = symbol;
    }
    return found;
}
