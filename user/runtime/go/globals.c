#include "runtime/go/globals.h"

#include <string.h>

#define MAX_INSTRUCTIONS 4000
/* The heap's page allocator comes before its list of spans. */
#define LEAST_SPANS_OFFSET 4096

struct search {
    struct nmt_image *image;
    const struct nmt_go_table *table;
};

/* A GArray of struct nmt_instruction, as far as the function can be decoded. */
static GArray *decode(const struct search *search, const char *function)
{
    const struct nmt_symbol *symbol = nmt_go_table_named(search->table, function);
    GArray *code = g_array_new(FALSE, FALSE, sizeof(struct nmt_instruction));
    struct nmt_instruction next;

    for (uint64_t at = symbol ? symbol->address : 0;
         symbol && at - symbol->address < symbol->size && code->len < MAX_INSTRUCTIONS &&
         nmt_decoder_read(nmt_image_decoder(search->image), at, &next);
         at += next.size)
        g_array_append_val(code, next);
    return code;
}

static const struct nmt_instruction *instruction_at(const GArray *code, guint index)
{
    return &g_array_index(code, struct nmt_instruction, index);
}

static bool calls(const struct search *search, const struct nmt_instruction *instruction,
                  const char *function)
{
    const struct nmt_symbol *callee = nmt_go_table_at(search->table, instruction->target);

    return instruction->kind == NMT_INSN_CALL && callee && g_str_equal(callee->name, function);
}

/* The last variable that `function` names before it first calls `callee`. */
static uint64_t last_before(const struct search *search, const char *function, const char *callee)
{
    g_autoptr(GArray) code = decode(search, function);
    uint64_t last = 0;

    for (guint i = 0; i < code->len; i++) {
        const struct nmt_instruction *next = instruction_at(code, i);

        if (calls(search, next, callee))
            return last;
        last = next->variable ? next->variable : last;
    }
    return 0;
}

static uint64_t first_variable(const struct search *search, const char *function)
{
    g_autoptr(GArray) code = decode(search, function);

    for (guint i = 0; i < code->len; i++)
        if (instruction_at(code, i)->variable)
            return instruction_at(code, i)->variable;
    return 0;
}

static bool uses(const GArray *code, uint64_t place, bool is_member)
{
    for (guint i = 0; i < code->len; i++) {
        const struct nmt_instruction *next = instruction_at(code, i);

        if ((is_member ? (uint64_t)next->member : next->variable) == place)
            return true;
    }
    return false;
}

/* Code that appends to a slice uses its three words. Its lock comes first, and may lie beside it.
 */
static uint64_t appended_slice(const struct search *search, const char *function, bool is_member)
{
    g_autoptr(GArray) code = decode(search, function);

    for (guint i = 0; i < code->len; i++) {
        const struct nmt_instruction *next = instruction_at(code, i);
        uint64_t place = is_member ? (uint64_t)next->member : next->variable;

        if (place >= LEAST_SPANS_OFFSET && uses(code, place + sizeof(uint64_t), is_member) &&
            uses(code, place + 2 * sizeof(uint64_t), is_member) &&
            place != first_variable(search, function))
            return place;
    }
    return 0;
}

/* The heap's setup names one of its later members, which shows whether the layout is right. */
static uint64_t find_stats(const struct search *search, const struct nmt_go_layout *layout)
{
    uint64_t stats = last_before(search, "runtime.(*mcache).allocLarge",
                                 "runtime.(*consistentHeapStats).acquire");
    g_autoptr(GArray) setup = decode(search, "runtime.(*mheap).init");
    uint64_t words = NMT_GO_STATS_GENERATIONS * layout->stats_words + NMT_GO_STATS_SPAN_TABLE;

    return stats && uses(setup, stats + words * sizeof(uint64_t), false) ? stats : 0;
}

/* The first thing that it does is to load the thread's goroutine, in one of three ways. */
static void find_thread_slot(const struct search *search, struct nmt_go_globals *globals)
{
    static const uint8_t load_constant[] = {0x48, 0xc7, 0xc1};
    static const uint8_t thread_segment = 0x64;
    g_autoptr(GArray) code = decode(search, "runtime.asmcgocall");
    uint8_t bytes[sizeof(load_constant) + sizeof(int32_t)] = {0};
    int32_t constant;

    for (guint i = 1; i < code->len; i++) {
        const struct nmt_instruction *load = instruction_at(code, i);

        nmt_elf_file_read_code(search->image->file, load->address, bytes, 1);
        if (bytes[0] != thread_segment)
            continue;
        nmt_elf_file_read_code(search->image->file, load[-1].address, bytes, sizeof(bytes));
        memcpy(&constant, bytes + sizeof(load_constant), sizeof(constant));
        if (load->member)
            globals->thread_slot = load->member;
        else if (memcmp(bytes, load_constant, sizeof(load_constant)) == 0)
            globals->thread_slot = constant;
        else
            globals->thread_slot_holder = load[-1].variable;
        return;
    }
}

struct nmt_go_globals nmt_go_globals_find(struct nmt_image *image, const struct nmt_go_table *table,
                                          const struct nmt_go_layout *layout)
{
    struct search search = {image, table};
    uint64_t heap = last_before(&search, "runtime.mallocinit", "runtime.(*mheap).init");
    uint64_t spans = appended_slice(&search, "runtime.recordspan", true);
    struct nmt_go_globals globals = {
        .spans = heap && spans ? heap + spans : 0,
        .stats = find_stats(&search, layout),
        .goroutines = appended_slice(&search, "runtime.allgadd", false),
        .buckets = first_variable(&search, "runtime.mProf_FlushLocked"),
        .profile_rate = last_before(&search, "runtime.profilealloc", "runtime.fastexprand")};

    find_thread_slot(&search, &globals);
    return globals;
}
