#include "runtime/v8/spaces.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/spans.h"
#include "runtime/v8/chunks.h"
#include "runtime/v8/section.h"

/* Between mmap and the allocator that asked lie only V8's wrappers. */
#define FRAMES_SEARCHED 12
/* A search through all of other mappings takes at most this fraction of the time. */
#define SEARCH_PAUSE_FACTOR 2000

struct search {
    struct nmt_v8_spaces *spaces;
    struct nmt_process *process;
    struct nmt_target_memory memory;
    int fd;
    bool is_full;
    uint16_t category; /* for claim_region */
};

struct nmt_v8_spaces nmt_v8_spaces_of(const struct nmt_process *process)
{
    struct nmt_classifier *classifier = process->resolver->classifier;

    return (struct nmt_v8_spaces){.heap = nmt_classifier_runtime_category(classifier, NMT_V8_HEAP),
                                  .code = nmt_classifier_runtime_category(classifier, NMT_V8_CODE)};
}

bool nmt_v8_spaces_own(const struct nmt_v8_spaces *spaces, const struct nmt_process *process,
                       uint32_t site)
{
    struct nmt_site_key key = nmt_account_site(process->account, site)->key;

    return key.origin == NMT_ORIGIN_RUNTIME &&
           (key.category == spaces->heap || key.category == spaces->code);
}

/* The user's rules come first. */
static uint32_t site_in(struct nmt_process *process, uint32_t site, uint16_t category)
{
    struct nmt_site_key key = nmt_account_site(process->account, site)->key;

    if (!site || key.origin == NMT_ORIGIN_RULE)
        return site;
    key.category = category;
    key.origin = NMT_ORIGIN_RUNTIME;
    return nmt_account_site_id(process->account, key);
}

static uint16_t category_of_caller(const struct nmt_v8_spaces *spaces, const char *symbol)
{
    if (g_str_has_prefix(symbol, "_ZN2v88internal15MemoryAllocator"))
        return spaces->heap;
    return g_str_has_prefix(symbol, "_ZN2v88internal9CodeRange") ||
                   g_str_has_prefix(symbol, "_ZN2v88internal4wasm15WasmCodeManager")
               ? spaces->code
               : NMT_CATEGORY_NONE;
}

uint32_t nmt_v8_spaces_place(struct nmt_v8_spaces *spaces, struct nmt_process *process,
                             uint32_t site)
{
    const struct nmt_resolver *resolver = process->resolver;
    const struct nmt_stack *stack =
        nmt_stacks_get(resolver->stacks, nmt_account_site(process->account, site)->key.stack);

    for (unsigned i = 0; i < MIN(stack->depth, FRAMES_SEARCHED); i++) {
        const struct nmt_frame *frame = resolver->frames->frames->pdata[stack->frames[i]];
        uint16_t category = frame->symbol ? category_of_caller(spaces, frame->symbol->name) : 0;

        spaces->has_found_heap |= category == spaces->heap;
        if (category)
            return site_in(process, site, category);
    }
    return site;
}

static bool is_unclaimed(const struct search *search, const struct nmt_region *region)
{
    return region && nmt_mapping_is_private_anonymous(region->kind) &&
           region->kind != NMT_MAPPING_ALLOCATOR &&
           nmt_account_site(search->process->account, region->site)->key.origin >
               NMT_ORIGIN_RUNTIME;
}

static void claim_region(struct nmt_region *region, const void *data)
{
    const struct search *search = data;

    if (!is_unclaimed(search, region))
        return;
    region->site = site_in(search->process, region->site, search->category);
    region->commit_site = site_in(search->process, region->commit_site, search->category);
    region->kind = NMT_MAPPING_ANONYMOUS;
}

static void claim(struct search *search, uint16_t category, uint64_t start, uint64_t end)
{
    search->category = category;
    nmt_account_edit(search->process->account, start, end, claim_region, search);
}

static bool is_anonymous(const struct nmt_vma *vma)
{
    return vma && !vma->shared && (!vma->path || g_str_has_prefix(vma->path, "[anon:"));
}

/* Returns where the chunk ends, or 0. One of code has its header in a mapping of its own. */
static uint64_t claim_chunk(struct search *search, uint64_t start)
{
    uint64_t size = nmt_v8_chunk_size(&search->memory, start);
    const struct nmt_vma *middle = nmt_ranges_find(search->memory.vmas, start + size / 2);

    if (!size || !is_anonymous(middle))
        return 0;
    claim(search, middle->prot & PROT_EXEC ? search->spaces->code : search->spaces->heap, start,
          start + size);
    search->spaces->has_found_heap = true;
    return start + size;
}

/* V8 scatters its chunks, so the kernel seldom merges one into a mapping of someone else's. */
static void search_mapping(struct search *search, const struct nmt_vma *vma)
{
    const uint64_t mask = NMT_V8_CHUNK_ALIGNMENT - 1;

    for (uint64_t next = (vma->start + mask) & ~mask; next < vma->end;) {
        const struct nmt_region *region = nmt_regions_at(search->process->account->regions, next);
        uint64_t end = !region                        ? 0
                       : is_unclaimed(search, region) ? claim_chunk(search, next)
                                                      : region->end;
        guint index = nmt_ranges_search(search->memory.resident, MAX(end, next + mask + 1));

        if ((!end && !search->is_full) || index == search->memory.resident->len)
            return;
        end = MAX(end, g_array_index(search->memory.resident, struct nmt_span, index).start);
        next = (MAX(end, next + 1) + mask) & ~mask;
    }
}

static bool read_memory(void *data, uint64_t address, void *buffer, size_t size)
{
    const struct search *search = data;

    return address <= INT64_MAX && pread(search->fd, buffer, size, (off_t)address) == (ssize_t)size;
}

void nmt_v8_spaces_find(struct nmt_v8_spaces *spaces, struct nmt_process *process,
                        const struct nmt_reading *reading)
{
    NMT_AUTOCLOSE int fd = nmt_process_open_memory(process);
    uint64_t began = nmt_clock_now();
    struct search search = {spaces,
                            process,
                            {read_memory, &search, reading->vmas, reading->resident, NULL},
                            fd,
                            .is_full = began >= spaces->next_full_search};

    if (reading->memory)
        search.memory = *reading->memory;
    for (guint i = 0; i < reading->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(reading->vmas, struct nmt_vma, i);

        if (is_anonymous(vma) && vma->prot & PROT_EXEC)
            claim(&search, spaces->code, vma->start, vma->end);
        else if (is_anonymous(vma) && vma->prot)
            search_mapping(&search, vma);
    }
    if (search.is_full)
        spaces->next_full_search = began + (nmt_clock_now() - began) * SEARCH_PAUSE_FACTOR;
    if (!process->reading)
        nmt_account_forget_mapping_peaks(process->account);
}
