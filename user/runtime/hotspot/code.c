#include "runtime/hotspot/code.h"

#include <string.h>

#include "base/arithmetic.h"
#include "runtime/hotspot/methods.h"

#define FREE_SEGMENT 0xff
#define MAX_SEGMENT_HOPS 4096
#define MAX_FRAME_WORDS 65536
#define SCOPE_HEADER_BYTES 15

/* Where an nmethod keeps what maps its instructions back to bytecodes. */
struct debug_info {
    uint64_t descriptions;
    uint64_t descriptions_end;
    uint64_t scopes;
    uint64_t metadata;
};

const char *nmt_hotspot_code_lacks(const struct nmt_hotspot_vm *vm)
{
    static const char *const needed[] = {"AbstractInterpreter::_code",
                                         "StubQueue::_stub_buffer",
                                         "CodeCache::_heaps",
                                         "CodeHeap::_segmap",
                                         "CodeBlob::_frame_size",
                                         "CodeBlob::_name",
                                         "Method::_constMethod",
                                         "ConstMethod::_constants",
                                         "ConstMethod::_name_index",
                                         "ConstantPool::_pool_holder",
                                         "Klass::_name",
                                         "Symbol::_length"};

    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
        if (!nmt_hotspot_has(vm, needed[i]))
            return needed[i];
    return NULL;
}

static uint64_t get_either(struct nmt_hotspot_vm *vm, uint64_t object, const char *field,
                           const char *older_field)
{
    return nmt_hotspot_get(vm, object, nmt_hotspot_has(vm, field) ? field : older_field);
}

/* Releases differ in whether they store a part's address, or its offset in the blob. */
static uint64_t part_of(struct nmt_hotspot_vm *vm, uint64_t blob, const char *address_field,
                        const char *offset_field)
{
    return nmt_hotspot_has(vm, address_field) ? nmt_hotspot_get(vm, blob, address_field)
                                              : blob + nmt_hotspot_get(vm, blob, offset_field);
}

unsigned nmt_hotspot_code_heaps(struct nmt_hotspot_vm *vm,
                                uint64_t heaps[NMT_HOTSPOT_MAX_CODE_HEAPS])
{
    uint64_t array = nmt_hotspot_get(vm, 0, "CodeCache::_heaps");
    uint64_t count = get_either(vm, array, "GrowableArrayBase::_len", "GenericGrowableArray::_len");
    uint64_t elements = nmt_hotspot_get(vm, array, "GrowableArray<int>::_data");

    return count <= NMT_HOTSPOT_MAX_CODE_HEAPS &&
                   nmt_hotspot_read(vm, elements, heaps, count * sizeof(*heaps))
               ? (unsigned)count
               : 0;
}

/* The segment map has a byte for each segment: how far to go back towards its block's start. */
static uint64_t blob_in(struct nmt_hotspot_vm *vm, uint64_t heap, uint64_t ip)
{
    uint64_t memory = nmt_hotspot_address(vm, heap, "CodeHeap::_memory");
    uint64_t low = nmt_hotspot_get(vm, memory, "VirtualSpace::_low");

    if (ip < low || ip >= nmt_hotspot_get(vm, memory, "VirtualSpace::_high"))
        return 0;
    uint64_t shift = nmt_hotspot_get(vm, heap, "CodeHeap::_log2_segment_size") % 64;
    uint64_t map = nmt_hotspot_get(vm, nmt_hotspot_address(vm, heap, "CodeHeap::_segmap"),
                                   "VirtualSpace::_low");
    uint64_t segment = (ip - low) >> shift;
    uint8_t back;

    for (int hop = 0; nmt_hotspot_read(vm, map + segment, &back, 1) && back; hop++) {
        if (back == FREE_SEGMENT || back > segment || hop == MAX_SEGMENT_HOPS)
            return 0;
        segment -= back;
    }
    uint64_t block = low + (segment << shift);
    uint64_t blob = block + nmt_hotspot_size_of(vm, "HeapBlock");
    return nmt_hotspot_get(vm, nmt_hotspot_address(vm, block, "HeapBlock::_header"),
                           "HeapBlock::Header::_used") &&
                   ip - blob < nmt_hotspot_get(vm, blob, "CodeBlob::_size")
               ? blob
               : 0;
}

static uint64_t blob_at(struct nmt_hotspot_vm *vm, uint64_t ip)
{
    uint64_t heaps[NMT_HOTSPOT_MAX_CODE_HEAPS];
    unsigned count = nmt_hotspot_code_heaps(vm, heaps);
    uint64_t blob = 0;

    for (unsigned i = 0; i < count && !blob; i++)
        blob = blob_in(vm, heaps[i], ip);
    return blob;
}

static bool in_interpreter(struct nmt_hotspot_vm *vm, uint64_t ip)
{
    uint64_t queue = nmt_hotspot_get(vm, 0, "AbstractInterpreter::_code");

    return queue && ip - nmt_hotspot_get(vm, queue, "StubQueue::_stub_buffer") <
                        nmt_hotspot_get(vm, queue, "StubQueue::_buffer_limit");
}

static struct debug_info debug_info_of(struct nmt_hotspot_vm *vm, uint64_t blob)
{
    uint64_t descriptions = nmt_hotspot_get(vm, blob, "nmethod::_scopes_pcs_offset");

    if (!nmt_hotspot_has(vm, "nmethod::_immutable_data"))
        return (struct debug_info){
            blob + descriptions, blob + nmt_hotspot_get(vm, blob, "nmethod::_dependencies_offset"),
            part_of(vm, blob, "CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset"),
            blob + nmt_hotspot_get(vm, blob, "nmethod::_metadata_offset")};

    uint64_t data = nmt_hotspot_get(vm, blob, "nmethod::_immutable_data");
    uint64_t scopes = data + nmt_hotspot_get(vm, blob, "nmethod::_scopes_data_offset");
    return (struct debug_info){data + descriptions, scopes, scopes,
                               nmt_hotspot_get(vm, blob, "CodeBlob::_mutable_data") +
                                   nmt_hotspot_get(vm, blob, "CodeBlob::_relocation_size")};
}

/* The offset of the innermost scope at exactly that instruction, or 0. */
static uint64_t find_scope(struct nmt_hotspot_vm *vm, const struct debug_info *info, int64_t offset)
{
    uint64_t size = nmt_hotspot_size_of(vm, "PcDesc");
    uint64_t high = size ? nmt_excess(info->descriptions_end, info->descriptions) / size : 0;

    for (uint64_t low = 0; low < high && !vm->failed;) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t description = info->descriptions + middle * size;
        int64_t found = (int64_t)nmt_hotspot_get(vm, description, "PcDesc::_pc_offset");

        if (found == offset)
            return nmt_hotspot_get(vm, description, "PcDesc::_scope_decode_offset");
        if (found < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* A scope starts with the offset of its caller's, its method's index and its bci plus one. */
static bool read_scopes(struct nmt_hotspot_vm *vm, uint64_t ip, uint64_t method,
                        struct nmt_hotspot_code *code)
{
    struct debug_info info = debug_info_of(vm, code->blob);
    uint64_t offset = find_scope(vm, &info, (int64_t)(ip - code->start));
    uint8_t bytes[SCOPE_HEADER_BYTES];

    while (offset && code->scope_count < NMT_HOTSPOT_MAX_SCOPES &&
           nmt_hotspot_read(vm, info.scopes + offset, bytes, sizeof(bytes))) {
        struct nmt_hotspot_stream stream = {bytes, bytes + sizeof(bytes), vm->major_version, false};
        struct nmt_hotspot_scope *scope = &code->scopes[code->scope_count++];

        offset = nmt_hotspot_stream_int(&stream);
        scope->method = nmt_hotspot_word(
            vm, info.metadata + (nmt_hotspot_stream_int(&stream) - UINT64_C(1)) * sizeof(uint64_t));
        scope->bci = nmt_hotspot_stream_int(&stream) - 1;
    }
    /* Ending at the method that was compiled proves that the layout is the one we know. */
    return !vm->failed && !offset && code->scope_count &&
           code->scopes[code->scope_count - 1].method == method;
}

static bool is_deoptimisation_handler(struct nmt_hotspot_vm *vm, uint64_t blob, uint64_t ip)
{
    bool is_handler = ip == part_of(vm, blob, "CompiledMethod::_deopt_handler_begin",
                                    "nmethod::_deopt_handler_offset") ||
                      ip == part_of(vm, blob, "CompiledMethod::_deopt_mh_handler_begin",
                                    "nmethod::_deopt_mh_handler_offset");

    vm->failed = false;
    return is_handler;
}

static void describe_compiled(struct nmt_hotspot_vm *vm, uint64_t ip, bool after_call,
                              struct nmt_hotspot_code *code)
{
    uint64_t method = get_either(vm, code->blob, "nmethod::_method", "CompiledMethod::_method");
    uint64_t slot = nmt_hotspot_get(vm, code->blob, "nmethod::_orig_pc_offset");

    if (vm->failed || !method)
        return;
    if (after_call && is_deoptimisation_handler(vm, code->blob, ip) && slot < code->frame_bytes) {
        code->kind = NMT_HOTSPOT_DEOPTIMISED;
        code->original_ip_slot = (uint32_t)slot;
        return;
    }
    code->kind = NMT_HOTSPOT_COMPILED;
    /* A native method's wrapper has no scopes, and between calls there is none to rely on. */
    if (!after_call || !read_scopes(vm, ip, method, code)) {
        code->scopes[0] = (struct nmt_hotspot_scope){method, NMT_HOTSPOT_NO_BCI};
        code->scope_count = 1;
    }
}

static void describe_blob(struct nmt_hotspot_vm *vm, uint64_t ip, bool after_call,
                          struct nmt_hotspot_code *code)
{
    uint64_t words = nmt_hotspot_get(vm, code->blob, "CodeBlob::_frame_size");
    uint64_t framed_from = nmt_hotspot_get(vm, code->blob, "CodeBlob::_frame_complete_offset");

    code->start = part_of(vm, code->blob, "CodeBlob::_code_begin", "CodeBlob::_code_offset");
    code->name = nmt_hotspot_get(vm, code->blob, "CodeBlob::_name");
    g_autofree char *name = nmt_hotspot_text(vm, code->name);
    if (vm->failed || !name || ip < code->start)
        return;
    if (words <= MAX_FRAME_WORDS && (after_call || ip - code->start >= framed_from))
        code->frame_bytes = (uint32_t)(words * sizeof(uint64_t));
    if (g_str_equal(name, "nmethod") || g_str_equal(name, "native nmethod"))
        describe_compiled(vm, ip, after_call, code);
    else
        code->kind = NMT_HOTSPOT_STUB;
    /* The routines that copy and fill memory set up rbp, but not all of those that call. */
    code->has_frame_pointer =
        after_call ? g_str_equal(name, "upcall_stub") : g_str_has_prefix(name, "StubRoutines");
}

void nmt_hotspot_code_at(struct nmt_hotspot_vm *vm, uint64_t ip, bool after_call,
                         struct nmt_hotspot_code *code)
{
    memset(code, 0, offsetof(struct nmt_hotspot_code, scopes));
    vm->failed = false;
    if (in_interpreter(vm, ip)) {
        code->kind = NMT_HOTSPOT_INTERPRETER;
    } else if (ip == nmt_hotspot_get(vm, 0, "StubRoutines::_call_stub_return_address")) {
        code->kind = NMT_HOTSPOT_CALL_STUB;
        code->has_frame_pointer = true;
    } else {
        code->blob = blob_at(vm, ip - after_call);
        describe_blob(vm, ip, after_call, code);
    }
}

uint64_t nmt_hotspot_compilation(struct nmt_hotspot_vm *vm, uint64_t blob)
{
    vm->failed = false;
    return nmt_hotspot_get(vm, blob, "nmethod::_compile_id");
}
