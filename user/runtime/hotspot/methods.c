#include "runtime/hotspot/methods.h"

#include <string.h>

#define MAX_SYMBOL_BYTES 2048
#define MAX_LINE_TABLE_BYTES (256 * 1024)
#define HAS_LINE_TABLE 0x1
#define LINE_ESCAPE 0xff
#define MAX_COUNTERS 2048
#define INT_BYTES 5
#define LAST_BYTE_LIMIT 192
/* From this release on no byte of an integer is zero, and each stands for one less. */
#define FIRST_WITHOUT_ZEROES 20

static uint8_t stream_byte(struct nmt_hotspot_stream *stream)
{
    stream->overrun |= stream->next == stream->end;
    return stream->overrun ? 0 : *stream->next++;
}

uint32_t nmt_hotspot_stream_int(struct nmt_hotspot_stream *stream)
{
    uint32_t excluded = stream->major_version >= FIRST_WITHOUT_ZEROES;
    uint32_t sum = 0;

    for (unsigned i = 0; i < INT_BYTES; i++) {
        uint8_t byte = stream_byte(stream);

        sum += (byte - excluded) << 6 * i;
        if (byte < LAST_BYTE_LIMIT)
            break;
    }
    return sum;
}

static uint32_t stream_difference(struct nmt_hotspot_stream *stream)
{
    uint32_t folded = nmt_hotspot_stream_int(stream);

    return folded >> 1 ^ -(folded & 1);
}

/* The table follows the bytecodes. Its pairs are in no order; the closest at or below counts. */
static uint32_t line_at(struct nmt_hotspot_vm *vm, uint64_t constant_part, uint64_t table,
                        uint32_t bci)
{
    const char *flags = nmt_hotspot_has(vm, "ConstMethod::_flags") ? "ConstMethod::_flags"
                                                                   : "ConstMethod::_flags._flags";
    uint64_t size =
        constant_part +
        nmt_hotspot_get(vm, constant_part, "ConstMethod::_constMethod_size") * sizeof(uint64_t) -
        table;

    if (!(nmt_hotspot_get(vm, constant_part, flags) & HAS_LINE_TABLE) || !size ||
        size > MAX_LINE_TABLE_BYTES)
        return 0;
    g_autofree uint8_t *bytes = g_malloc(size);
    nmt_hotspot_read(vm, table, bytes, size);

    struct nmt_hotspot_stream stream = {bytes, bytes + size, vm->major_version, false};
    uint32_t best_start = 0;
    uint32_t best_line = 0;
    for (uint32_t start = 0, line = 0, pair; (pair = stream_byte(&stream));) {
        start += pair == LINE_ESCAPE ? stream_difference(&stream) : pair >> 3;
        line += pair == LINE_ESCAPE ? stream_difference(&stream) : pair & 7;
        if (start <= bci && start >= best_start &&
            !(start == bci && best_start == bci && best_line)) {
            best_start = start;
            best_line = line;
        }
    }
    return stream.overrun || best_line > UINT16_MAX ? 0 : best_line;
}

static char *symbol_text(struct nmt_hotspot_vm *vm, uint64_t symbol)
{
    uint64_t length = nmt_hotspot_get(vm, symbol, "Symbol::_length");
    char text[MAX_SYMBOL_BYTES];

    if (!length || length > sizeof(text) ||
        !nmt_hotspot_read(vm, nmt_hotspot_address(vm, symbol, "Symbol::_body[0]"), text, length) ||
        memchr(text, '\0', length))
        return NULL;
    return g_strndup(text, length);
}

static char *pool_text(struct nmt_hotspot_vm *vm, uint64_t pool, uint64_t index)
{
    if (!index || index >= nmt_hotspot_get(vm, pool, "ConstantPool::_length"))
        return NULL;
    return symbol_text(vm, nmt_hotspot_word(vm, pool + nmt_hotspot_size_of(vm, "ConstantPool") +
                                                    index * sizeof(uint64_t)));
}

static char *function_name(struct nmt_hotspot_vm *vm, uint64_t constant_part, uint64_t pool)
{
    uint64_t holder = nmt_hotspot_get(vm, pool, "ConstantPool::_pool_holder");
    g_autofree char *class = symbol_text(vm, nmt_hotspot_get(vm, holder, "Klass::_name"));
    g_autofree char *name =
        pool_text(vm, pool, nmt_hotspot_get(vm, constant_part, "ConstMethod::_name_index"));

    return class && name ? g_strconcat(g_strdelimit(class, "/", '.'), ".", name, NULL) : NULL;
}

static uint64_t bytecodes_of(struct nmt_hotspot_vm *vm, uint64_t constant_part)
{
    return constant_part + nmt_hotspot_size_of(vm, "ConstMethod");
}

bool nmt_hotspot_position_at(struct nmt_hotspot_vm *vm, uint64_t method, uint32_t bci,
                             struct nmt_managed_position *position)
{
    vm->failed = false;
    uint64_t constant_part = nmt_hotspot_get(vm, method, "Method::_constMethod");
    uint64_t pool = nmt_hotspot_get(vm, constant_part, "ConstMethod::_constants");
    uint64_t code = bytecodes_of(vm, constant_part);
    uint64_t code_size = nmt_hotspot_get(vm, constant_part, "ConstMethod::_code_size");
    bool placed = bci != NMT_HOTSPOT_NO_BCI && code_size;
    g_autofree char *function = function_name(vm, constant_part, pool);

    if (vm->failed || !function || (placed && bci >= code_size))
        return false;
    *position = (struct nmt_managed_position){
        .function = g_steal_pointer(&function),
        .address = code + (placed ? bci : 0),
        .offset = placed ? bci : 0,
        .line = placed ? line_at(vm, constant_part, code + code_size, bci) : 0};
    position->file =
        pool_text(vm, pool, nmt_hotspot_get(vm, pool, "ConstantPool::_source_file_name_index"));
    return true;
}

bool nmt_hotspot_position_of(struct nmt_hotspot_vm *vm, uint64_t method, uint64_t bytecode,
                             struct nmt_managed_position *position)
{
    vm->failed = false;
    uint64_t constant_part = nmt_hotspot_get(vm, method, "Method::_constMethod");
    uint64_t bci = bytecode - bytecodes_of(vm, constant_part);

    /* A native method has no bytecodes, and its frame has null or where they would be. */
    if (!nmt_hotspot_get(vm, constant_part, "ConstMethod::_code_size"))
        return !vm->failed && (!bytecode || !bci) &&
               nmt_hotspot_position_at(vm, method, NMT_HOTSPOT_NO_BCI, position);
    return bci <= UINT16_MAX && nmt_hotspot_position_at(vm, method, (uint32_t)bci, position);
}

uint64_t nmt_hotspot_unloaded_counter(struct nmt_hotspot_vm *vm)
{
    vm->failed = false;
    uint64_t prologue = nmt_hotspot_get(vm, 0, "PerfMemory::_prologue");
    uint64_t entry = prologue + nmt_hotspot_get(vm, prologue, "PerfDataPrologue::entry_offset");
    uint64_t count = nmt_hotspot_get(vm, prologue, "PerfDataPrologue::num_entries");

    for (uint64_t i = 0; i < MIN(count, MAX_COUNTERS) && !vm->failed; i++) {
        g_autofree char *name =
            nmt_hotspot_text(vm, entry + nmt_hotspot_get(vm, entry, "PerfDataEntry::name_offset"));

        if (g_strcmp0(name, "java.cls.unloadedClasses") == 0)
            return entry + nmt_hotspot_get(vm, entry, "PerfDataEntry::data_offset");
        entry += nmt_hotspot_get(vm, entry, "PerfDataEntry::entry_length");
    }
    return 0;
}
