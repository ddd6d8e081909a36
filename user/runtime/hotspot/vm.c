#include "runtime/hotspot/vm.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"

/* Real tables have under 1,000 entries. */
#define MAX_ENTRIES 8192
#define MAX_ATTEMPTS 8
#define MAX_TEXT_BYTES 256
#define HOTSPOT_OF_JDK_8 25
#define HEAP_FIELD "Universe::_collectedHeap"

struct type {
    uint64_t size;
    bool is_signed;
};

struct field {
    uint64_t place; /* an offset, or an address if it is static */
    bool is_static;
    struct type type; /* of size 0 if unknown */
};

/* A cursor on one of the tables. Each ends with an entry that has no name. */
struct table {
    struct nmt_hotspot_vm *vm;
    uint64_t start;
    uint64_t stride;
    uint64_t count;
    uint8_t entry[128];
};

struct nmt_hotspot_vm *nmt_hotspot_vm_new(struct nmt_image *image, uint64_t bias, int memory)
{
    struct nmt_hotspot_vm *vm = g_rc_box_new(struct nmt_hotspot_vm);

    *vm = (struct nmt_hotspot_vm){
        .binary = nmt_hotspot_binary_of(nmt_image_ref(image)),
        .bias = bias,
        .memory = memory,
        .fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return vm;
}

struct nmt_hotspot_vm *nmt_hotspot_vm_ref(struct nmt_hotspot_vm *vm)
{
    return g_rc_box_acquire(vm);
}

static void clear_vm(void *data)
{
    struct nmt_hotspot_vm *vm = data;

    g_hash_table_unref(vm->types);
    g_hash_table_unref(vm->fields);
    g_free(vm->release);
    nmt_fd_close(&vm->memory);
    nmt_image_unref(vm->binary->image);
}

void nmt_hotspot_vm_unref(struct nmt_hotspot_vm *vm)
{
    g_rc_box_release_full(vm, clear_vm);
}

static uint64_t fail(struct nmt_hotspot_vm *vm)
{
    vm->failed = true;
    return 0;
}

bool nmt_hotspot_read(struct nmt_hotspot_vm *vm, uint64_t address, void *buffer, size_t size)
{
    if (!vm->failed && address >= NMT_PAGE_SIZE &&
        pread(vm->memory, buffer, size, (off_t)address) == (ssize_t)size)
        return true;
    memset(buffer, 0, size);
    return fail(vm);
}

static uint64_t read_integer(struct nmt_hotspot_vm *vm, uint64_t address, struct type type)
{
    uint64_t value = 0;

    if (!type.size || type.size > sizeof(value))
        return fail(vm);
    nmt_hotspot_read(vm, address, &value, type.size);
    uint64_t sign = type.is_signed ? UINT64_C(1) << (8 * type.size - 1) : 0;
    return (value ^ sign) - sign;
}

uint64_t nmt_hotspot_word(struct nmt_hotspot_vm *vm, uint64_t address)
{
    return read_integer(vm, address, (struct type){sizeof(uint64_t), false});
}

char *nmt_hotspot_text(struct nmt_hotspot_vm *vm, uint64_t address)
{
    /* From the file where possible: reading the process would add those pages to its RSS. */
    char *constant = address ? nmt_hotspot_binary_text(vm->binary, address - vm->bias) : NULL;
    char text[MAX_TEXT_BYTES];

    if (constant || !address)
        return constant;
    ssize_t length = pread(vm->memory, text, sizeof(text), (off_t)address);
    return length > 0 && memchr(text, '\0', (size_t)length) ? g_strdup(text) : NULL;
}

uint64_t nmt_hotspot_global(struct nmt_hotspot_vm *vm, const char *symbol)
{
    uint64_t address = nmt_hotspot_binary_object(vm->binary, symbol);

    return address ? nmt_hotspot_word(vm, vm->bias + address) : fail(vm);
}

static struct table open_table(struct nmt_hotspot_vm *vm, const char *start, const char *stride)
{
    struct table table = {
        vm, nmt_hotspot_global(vm, start), nmt_hotspot_global(vm, stride), 0, {0}};

    vm->failed |= table.stride > sizeof(table.entry);
    return table;
}

static bool next_entry(struct table *table)
{
    return table->count < MAX_ENTRIES && !table->vm->failed &&
           nmt_hotspot_read(table->vm, table->start + table->count++ * table->stride, table->entry,
                            table->stride);
}

static uint64_t column(struct table *table, uint64_t offset, size_t size)
{
    uint64_t value = 0;

    if (offset > sizeof(table->entry) - size)
        return fail(table->vm);
    memcpy(&value, table->entry + offset, size);
    return value;
}

static uint64_t word_in(struct table *table, uint64_t offset)
{
    return column(table, offset, sizeof(uint64_t));
}

static bool flag_in(struct table *table, uint64_t offset)
{
    return column(table, offset, sizeof(int32_t));
}

static char *text_in(struct table *table, uint64_t offset)
{
    return nmt_hotspot_text(table->vm, word_in(table, offset));
}

static void read_types(struct nmt_hotspot_vm *vm)
{
    struct table table = open_table(vm, "gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride");
    uint64_t name_at = nmt_hotspot_global(vm, "gHotSpotVMTypeEntryTypeNameOffset");
    uint64_t integer_at = nmt_hotspot_global(vm, "gHotSpotVMTypeEntryIsIntegerTypeOffset");
    uint64_t unsigned_at = nmt_hotspot_global(vm, "gHotSpotVMTypeEntryIsUnsignedOffset");
    uint64_t size_at = nmt_hotspot_global(vm, "gHotSpotVMTypeEntrySizeOffset");
    char *name;

    while (next_entry(&table) && (name = text_in(&table, name_at))) {
        struct type type = {word_in(&table, size_at),
                            flag_in(&table, integer_at) && !flag_in(&table, unsigned_at)};

        g_hash_table_insert(vm->types, name, g_memdup2(&type, sizeof(type)));
    }
}

static struct type type_named(const struct nmt_hotspot_vm *vm, const char *name)
{
    static const char *const qualifiers[] = {"const ", "volatile "};

    if (!name)
        return (struct type){0};
    if (strchr(name, '*'))
        return (struct type){sizeof(uint64_t), false};
    for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++)
        if (g_str_has_prefix(name, qualifiers[i]))
            name += strlen(qualifiers[i]);

    const struct type *type = g_hash_table_lookup(vm->types, name);
    return type ? *type : (struct type){0};
}

static void read_fields(struct nmt_hotspot_vm *vm)
{
    struct table table = open_table(vm, "gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride");
    uint64_t owner_at = nmt_hotspot_global(vm, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t name_at = nmt_hotspot_global(vm, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t type_at = nmt_hotspot_global(vm, "gHotSpotVMStructEntryTypeStringOffset");
    uint64_t static_at = nmt_hotspot_global(vm, "gHotSpotVMStructEntryIsStaticOffset");
    uint64_t offset_at = nmt_hotspot_global(vm, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t address_at = nmt_hotspot_global(vm, "gHotSpotVMStructEntryAddressOffset");

    while (next_entry(&table)) {
        g_autofree char *owner = text_in(&table, owner_at);
        g_autofree char *name = text_in(&table, name_at);
        g_autofree char *type = text_in(&table, type_at);
        bool is_static = flag_in(&table, static_at);
        struct field field = {word_in(&table, is_static ? address_at : offset_at), is_static,
                              type_named(vm, type)};

        if (!owner || !name)
            return;
        g_hash_table_insert(vm->fields, g_strconcat(owner, "::", name, NULL),
                            g_memdup2(&field, sizeof(field)));
    }
}

static void read_tables(struct nmt_hotspot_vm *vm)
{
    g_hash_table_remove_all(vm->types);
    g_hash_table_remove_all(vm->fields);
    vm->failed = false;
    read_types(vm);
    read_fields(vm);
    vm->attempts += g_hash_table_size(vm->types) || g_hash_table_size(vm->fields);
}

static bool has_heap(struct nmt_hotspot_vm *vm)
{
    vm->failed = false;
    return nmt_hotspot_get(vm, 0, HEAP_FIELD);
}

/* Until JDK 9, HotSpot had version numbers of its own, such as 25.472-b08 in JDK 8. */
static unsigned jdk_number(unsigned major_version, const char *release)
{
    if (!release || !g_regex_match_simple("^\\d+\\.\\d+-b\\d", release, G_REGEX_RAW, 0))
        return major_version;
    return major_version >= HOTSPOT_OF_JDK_8 ? 8 : 7;
}

bool nmt_hotspot_vm_load(struct nmt_hotspot_vm *vm)
{
    if (vm->loaded || vm->attempts >= MAX_ATTEMPTS)
        return vm->loaded;
    /* Static constructors fill the tables in. A heap proves that they ran before we read them. */
    bool proven = has_heap(vm);
    if (vm->failed) {
        read_tables(vm);
        proven = has_heap(vm);
    }
    if (!proven)
        return false;
    read_tables(vm);
    vm->loaded = !vm->failed && has_heap(vm);
    if (vm->loaded) {
        vm->major_version =
            (unsigned)nmt_hotspot_get(vm, 0, "Abstract_VM_Version::_vm_major_version");
        vm->release =
            nmt_hotspot_text(vm, nmt_hotspot_get(vm, 0, "Abstract_VM_Version::_s_vm_release"));
        vm->major_version = jdk_number(vm->major_version, vm->release);
    }
    return vm->loaded;
}

bool nmt_hotspot_has(const struct nmt_hotspot_vm *vm, const char *field)
{
    return g_hash_table_contains(vm->fields, field);
}

static uint64_t address_of(struct nmt_hotspot_vm *vm, uint64_t object, const struct field *field)
{
    if (!field || (!field->is_static && !object))
        return fail(vm);
    return field->is_static ? field->place : object + field->place;
}

uint64_t nmt_hotspot_address(struct nmt_hotspot_vm *vm, uint64_t object, const char *field)
{
    return address_of(vm, object, g_hash_table_lookup(vm->fields, field));
}

uint64_t nmt_hotspot_get(struct nmt_hotspot_vm *vm, uint64_t object, const char *field)
{
    const struct field *found = g_hash_table_lookup(vm->fields, field);

    return found ? read_integer(vm, address_of(vm, object, found), found->type) : fail(vm);
}

uint64_t nmt_hotspot_size_of(struct nmt_hotspot_vm *vm, const char *type)
{
    const struct type *found = g_hash_table_lookup(vm->types, type);

    return found ? found->size : fail(vm);
}
