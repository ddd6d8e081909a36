#include "runtime/v8/objects.h"

#include <unistd.h>

#include "base/arithmetic.h"

/* An array has its map, its length, and then its contents. */
#define ARRAY_HEADER_WORDS 2
#define MAX_ARRAY_BYTES NMT_MIB

static const struct {
    const char *symbol;
    enum nmt_v8_kind kind;
} known[NMT_V8_TYPE_COUNT] = {
    {"v8dbg_type_Code__CODE_TYPE", NMT_V8_CODE_OBJECT},
    {"v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", NMT_V8_FUNCTION},
    {"v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE", NMT_V8_INTERPRETER_DATA},
    {"v8dbg_type_FixedArray__FIXED_ARRAY_TYPE", NMT_V8_ARRAY},
    {"v8dbg_type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE", NMT_V8_ARRAY},
    {"v8dbg_type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE", NMT_V8_ARRAY},
    {"v8dbg_type_WeakFixedArray__WEAK_FIXED_ARRAY_TYPE", NMT_V8_WEAK_ARRAY},
    {"v8dbg_type_TrustedWeakFixedArray__TRUSTED_WEAK_FIXED_ARRAY_TYPE", NMT_V8_WEAK_ARRAY},
    {"v8dbg_type_ByteArray__BYTE_ARRAY_TYPE", NMT_V8_BYTES},
    {"v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", NMT_V8_BYTES}};

static uint32_t constant(const struct nmt_image *image, const GArray *variables, const char *name)
{
    const struct nmt_symbol *symbol = nmt_symbols_named(variables, name);

    return symbol ? (uint32_t)nmt_elf_file_read_pointer(image->file, symbol->address) : 0;
}

static void *read_types(struct nmt_image *image, G_GNUC_UNUSED const void *data)
{
    g_autoptr(GArray) variables = nmt_image_objects(image);
    struct nmt_v8_types *types = g_new(struct nmt_v8_types, 1);

    for (size_t i = 0; i < NMT_V8_TYPE_COUNT; i++)
        types->numbers[i] = constant(image, variables, known[i].symbol);
    types->type_offset = constant(image, variables, "v8dbg_class_Map__instance_type__uint16_t");
    types->code_header_bytes =
        constant(image, variables, "v8dbg_class_Code__instruction_start__uintptr_t");
    return types;
}

const struct nmt_v8_types *nmt_v8_types_of(struct nmt_image *image)
{
    return nmt_image_derive(image, "v8 types", read_types, NULL, g_free);
}

static bool read_at(const struct nmt_v8_objects *objects, uint64_t object, int64_t offset,
                    void *buffer, size_t size)
{
    uint64_t address = nmt_v8_address(object) + (uint64_t)offset;

    return object & 1 && address < INT64_MAX &&
           pread(objects->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

uint64_t nmt_v8_word(const struct nmt_v8_objects *objects, uint64_t object, int64_t index)
{
    uint64_t word;

    return read_at(objects, object, index * (int64_t)sizeof(word), &word, sizeof(word)) ? word : 0;
}

enum nmt_v8_kind nmt_v8_kind_of(const struct nmt_v8_objects *objects, uint64_t object)
{
    uint16_t type;

    if (!read_at(objects, nmt_v8_word(objects, object, 0), objects->types->type_offset, &type,
                 sizeof(type)))
        return NMT_V8_OTHER;
    for (size_t i = 0; type && i < NMT_V8_TYPE_COUNT; i++)
        if (objects->types->numbers[i] == type)
            return known[i].kind;
    return NMT_V8_OTHER;
}

/* A small integer is the upper half of its word. */
static uint64_t length_of(const struct nmt_v8_objects *objects, uint64_t array)
{
    return nmt_v8_word(objects, array, 1) >> 32;
}

uint64_t nmt_v8_element(const struct nmt_v8_objects *objects, uint64_t array, uint64_t index)
{
    return index < length_of(objects, array)
               ? nmt_v8_word(objects, array, ARRAY_HEADER_WORDS + (int64_t)index)
               : 0;
}

GBytes *nmt_v8_bytes(const struct nmt_v8_objects *objects, uint64_t array)
{
    uint64_t length = length_of(objects, array);

    if (nmt_v8_kind_of(objects, array) != NMT_V8_BYTES || length > MAX_ARRAY_BYTES)
        return NULL;
    g_autofree void *bytes = g_malloc(length + 1);
    return read_at(objects, array, ARRAY_HEADER_WORDS * sizeof(uint64_t), bytes, length)
               ? g_bytes_new_take(g_steal_pointer(&bytes), length)
               : NULL;
}
