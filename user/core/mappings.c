#include "core/mappings.h"

#include <sys/mman.h>

#include "core/modules.h"
#include "core/runtimes.h"

#define PROT_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

struct call {
    struct nmt_process *process;
    const struct nmt_event *event;
    const struct nmt_thread *thread;
    uint32_t stack;
    uint64_t start;
    uint64_t end;
    uint8_t prot;
    bool is_anonymous;
};

uint32_t nmt_mappings_site(struct nmt_process *process, enum nmt_mapping_kind kind,
                           const char *path, uint32_t stack, struct nmt_matches thread)
{
    union nmt_verdict verdict = nmt_resolver_verdict(process->resolver, stack);

    /* A pool serves every caller, not just the one that found it short: malloc's, or a library's
     * own. */
    if (kind == NMT_MAPPING_ALLOCATOR) {
        verdict.bits = 0;
        thread = (struct nmt_matches){0};
    } else if (verdict.owner_origin == NMT_ORIGIN_BUILTIN) {
        verdict.matches.category[NMT_BUILTIN_RULES] = NMT_CATEGORY_NONE;
    }
    struct nmt_placement placement = nmt_classify(
        nmt_classify_mapping(process->resolver->classifier, kind, path), verdict, thread);
    /* Without every block, a heap's live part cannot be split by its age. */
    if (process->samples && (placement.category == NMT_CATEGORY_ALLOCATOR ||
                             placement.category == NMT_CATEGORY_BEFORE_ATTACH ||
                             placement.category == NMT_CATEGORY_UNEXPLAINED))
        placement.category = NMT_CATEGORY_HEAP;
    return nmt_account_site_id(
        process->account,
        (struct nmt_site_key){stack, placement.category, NMT_SITE_MMAP, placement.origin});
}

static uint32_t site_of(const struct call *call, enum nmt_mapping_kind kind, const char *path)
{
    uint32_t site =
        nmt_mappings_site(call->process, kind, path, call->stack, call->thread->matches);

    return kind != NMT_MAPPING_ALLOCATOR && kind != NMT_MAPPING_ELF
               ? nmt_runtimes_place_mapping(call->process, call->event, site)
               : site;
}

static enum nmt_mapping_kind anonymous_kind(const struct call *call)
{
    return call->event->flags & NMT_FLAG_IN_ALLOCATOR ||
                   nmt_resolver_verdict(call->process->resolver, call->stack).in_allocator
               ? NMT_MAPPING_ALLOCATOR
               : NMT_MAPPING_ANONYMOUS;
}

static void note_change(struct nmt_process *process, uint64_t start, uint64_t end)
{
    if (process->changed)
        nmt_spans_add(process->changed, start, end);
}

static void forget_pages(struct nmt_process *process, uint64_t start, uint64_t end, uint64_t time)
{
    GArray *given_back = process->given_back;

    nmt_account_untouch(process->account, start, end, 0);
    nmt_released_add(process->released, start, end, time, process->reading);
    if (!process->resident_before || !nmt_spans_measure(process->resident_before, start, end))
        return;
    nmt_spans_add(given_back, start, end);
    /* The same ranges come again and again; merging them keeps the list short. */
    if (given_back->len % 4096 == 0)
        nmt_spans_seal(given_back);
}

static void unmap(struct nmt_process *process, uint64_t start, uint64_t end,
                  const struct nmt_event *event)
{
    struct nmt_regions *regions = process->account->regions;

    note_change(process, start, end);
    nmt_regions_unmap(regions, start, end, event->entered);
    /* Whatever is left in the range is another thread's newer mapping, and keeps its pages and
     * code. */
    while (start < end) {
        const struct nmt_region *spared = nmt_regions_from(regions, start);
        uint64_t gap_end = spared ? CLAMP(spared->start, start, end) : end;

        forget_pages(process, start, gap_end, event->time);
        nmt_modules_remove(process, start, gap_end);
        start = spared ? spared->end : end;
    }
}

static void map(const struct call *call, enum nmt_mapping_kind kind, char *path)
{
    uint32_t site = site_of(call, kind, path);

    note_change(call->process, call->start, call->end);
    nmt_modules_remove(call->process, call->start, call->end);
    nmt_account_map(call->process->account,
                    &(struct nmt_region){.start = call->start,
                                         .end = call->end,
                                         .born = call->event->time,
                                         .origin = call->start,
                                         .path = path,
                                         .site = site,
                                         .commit_site = call->prot ? site : 0,
                                         .prot = call->prot,
                                         .kind = kind,
                                         .is_anonymous = call->is_anonymous});
}

static void protect_region(struct nmt_region *region, const void *data)
{
    const struct call *call = data;
    struct nmt_account *account = call->process->account;

    if (!region->prot && call->prot) {
        /* What is committed now does not predate the trace, although its addresses may. */
        if (region->kind == NMT_MAPPING_PREEXISTING) {
            region->kind = anonymous_kind(call);
            region->site = site_of(call, region->kind, region->path);
        }
        struct nmt_site_key key = nmt_account_site(account, region->site)->key;
        key.stack = call->stack;
        region->commit_site = nmt_account_site_id(account, key);
    }
    region->prot = call->prot;
    if (!call->prot)
        region->commit_site = 0;
}

static void add_generated_code(const struct call *call)
{
    if (call->prot & PROT_EXEC && !nmt_code_map_at(call->process->code, call->start))
        nmt_modules_add(call->process, &(struct nmt_vma){.start = call->start, .end = call->end},
                        NULL);
}

/* /proc may have moved on since the event, so it is asked only about what is no copy of code. */
static void find_code(const struct call *call, char *path, bool is_anonymous)
{
    struct nmt_vma mapping = {
        .start = call->start, .end = call->end, .path = is_anonymous ? NULL : path};

    if (!nmt_modules_add_if_copy(call->process, &mapping))
        call->process->unopened.needs_maps = true;
}

static void protect(const struct call *call)
{
    const struct nmt_region *first = nmt_regions_at(call->process->account->regions, call->start);

    if (first && first->path && *first->path == '/') {
        if (call->prot & PROT_EXEC && !nmt_code_map_at(call->process->code, call->start))
            find_code(call, first->path, first->is_anonymous);
    } else {
        add_generated_code(call);
    }
    note_change(call->process, call->start, call->end);
    nmt_account_edit(call->process->account, call->start, call->end, protect_region, call);
}

static bool can_be_committed(const struct call *call, const struct nmt_region *region)
{
    /* A runtime may commit what is committed already. */
    if ((region->kind == NMT_MAPPING_STACK && nmt_runtimes_commit_stacks(call->process)) ||
        (region->kind == NMT_MAPPING_ANONYMOUS &&
         nmt_runtimes_own_site(call->process, region->site)))
        return true;
    return nmt_mapping_is_private_anonymous(region->kind) &&
           region->kind != NMT_MAPPING_UNEXPLAINED && !(region->prot && call->prot);
}

/* As in NMT, MAP_FIXED inside a reservation commits or uncommits it, and leaves it its owner. */
static bool only_commits(const struct call *call)
{
    for (uint64_t next = call->start; next < call->end;) {
        const struct nmt_region *region = nmt_regions_at(call->process->account->regions, next);

        if (!region || !can_be_committed(call, region))
            return false;
        next = region->end;
    }
    return true;
}

static void map_anonymous(const struct call *call, const struct nmt_region *replaced)
{
    uint64_t flags = call->event->map_flags;

    if (flags & MAP_SHARED)
        map(call, NMT_MAPPING_SHARED, NULL);
    else if (flags & (MAP_STACK | MAP_GROWSDOWN))
        map(call, NMT_MAPPING_STACK, NULL);
    else if (replaced && replaced->kind == NMT_MAPPING_ELF) /* .bss */
        map(call, NMT_MAPPING_ELF, replaced->path);
    else if (replaced && only_commits(call))
        protect(call);
    else
        map(call, anonymous_kind(call), NULL);
    add_generated_code(call);
}

static void mark_as_elf(struct nmt_region *region, const void *data)
{
    struct nmt_process *process = *(struct nmt_process *const *)data;

    if (region->kind != NMT_MAPPING_FILE ||
        g_strcmp0(region->path, process->unopened.file.path) != 0)
        return;
    region->kind = NMT_MAPPING_ELF;
    region->site = nmt_mappings_site(process, region->kind, region->path,
                                     nmt_account_site(process->account, region->site)->key.stack,
                                     process->unopened.thread);
    region->commit_site = region->prot ? region->site : 0;
}

void nmt_mappings_add_opened(struct nmt_process *process, const GArray *files)
{
    struct nmt_span extent =
        nmt_module_extent(nmt_modules_add(process, &process->unopened.file, files));

    nmt_account_edit(process->account, extent.start, extent.end, mark_as_elf, &process);
    g_clear_pointer(&process->unopened.file.path, g_ref_string_release);
}

static void map_file(const struct call *call, const struct nmt_region *replaced)
{
    uint64_t flags = call->event->map_flags;
    char *path = call->thread->path;
    /* The GNU dynamic linker, and hardly anything else, passes MAP_DENYWRITE. */
    bool is_elf = !(flags & MAP_SHARED) &&
                  (flags & MAP_DENYWRITE || (replaced && replaced->kind == NMT_MAPPING_ELF &&
                                             g_strcmp0(replaced->path, path) == 0));

    map(call, is_elf ? NMT_MAPPING_ELF : NMT_MAPPING_FILE, path);
    if (!(call->prot & PROT_EXEC) || !path || !*path)
        return;
    call->process->unopened =
        (struct nmt_unopened_code){.file = {.start = call->start,
                                            .end = call->end,
                                            .offset = call->event->file_offset,
                                            .inode = call->thread->inode,
                                            .path = g_ref_string_acquire(path),
                                            .shared = flags & MAP_SHARED},
                                   .thread = call->thread->matches};
}

static void on_mmap(const struct call *call)
{
    uint64_t flags = call->event->map_flags;
    const struct nmt_region *replaced =
        flags & MAP_FIXED ? nmt_regions_at(call->process->account->regions, call->start) : NULL;

    forget_pages(call->process, call->start, call->end, call->event->time);
    if (flags & MAP_ANONYMOUS)
        map_anonymous(call, replaced);
    else
        map_file(call, replaced);
}

/* Like realloc, it replaces the old mapping with one at its own site. */
static void on_mremap(struct call *call)
{
    const struct nmt_event *event = call->event;
    const struct nmt_region *source =
        nmt_regions_at(call->process->account->regions, event->old_address);
    uint64_t old_size = nmt_page_ceiling(event->old_size);
    uint64_t kept = MIN(old_size, call->end - call->start);
    bool moved = event->old_address != call->start;

    /* If another thread has mapped over the source, the next reading corrects this guess. */
    if (source && source->born > event->entered)
        source = NULL;
    g_autoptr(GRefString) path = source && source->path ? g_ref_string_acquire(source->path) : NULL;
    enum nmt_mapping_kind kind = source && !nmt_mapping_is_private_anonymous(source->kind)
                                     ? source->kind
                                     : anonymous_kind(call);
    call->prot = source ? source->prot : PROT_READ | PROT_WRITE;
    call->is_anonymous = source && source->is_anonymous;

    const struct nmt_region *replaced =
        moved ? nmt_regions_at(call->process->account->regions, call->start) : NULL;
    /* A copy that is moved over part of a binary is still that binary. */
    if (call->is_anonymous && replaced && replaced->kind == NMT_MAPPING_ELF && replaced->path &&
        event->map_flags & MREMAP_FIXED) {
        kind = NMT_MAPPING_ELF;
        g_clear_pointer(&path, g_ref_string_release);
        path = g_ref_string_acquire(replaced->path);
    }

    if (moved) {
        forget_pages(call->process, call->start, call->end, event->time);
        if (source)
            nmt_account_untouch(call->process->account, event->old_address,
                                event->old_address + kept, call->start);
    }
    if (!(event->map_flags & MREMAP_DONTUNMAP))
        unmap(call->process, event->old_address + (moved ? 0 : kept), event->old_address + old_size,
              event);
    map(call, kind, path);
    if (call->prot & PROT_EXEC)
        find_code(call, path, call->is_anonymous);
}

static void on_brk(struct call *call)
{
    g_autoptr(GRefString) path = g_ref_string_new("[heap]");

    call->start = nmt_page_ceiling(call->event->old_address);
    call->end = nmt_page_ceiling(call->event->address);
    call->prot = PROT_READ | PROT_WRITE;
    if (call->end < call->start)
        unmap(call->process, call->end, call->start, call->event);
    else if (call->end > call->start)
        map(call, anonymous_kind(call), path);
}

void nmt_mappings_acquire(struct nmt_process *process, const struct nmt_event *event,
                          struct nmt_thread *thread, uint32_t stack)
{
    struct call call = {process,
                        event,
                        thread,
                        stack,
                        event->address,
                        nmt_page_ceiling(event->address + event->size),
                        event->detail & PROT_ACCESS,
                        event->type == NMT_EVENT_MMAP && event->map_flags & MAP_ANONYMOUS};

    switch (event->type) {
    case NMT_EVENT_MMAP:
        on_mmap(&call);
        g_clear_pointer(&thread->path, g_ref_string_release);
        break;
    case NMT_EVENT_MREMAP:
        on_mremap(&call);
        break;
    case NMT_EVENT_MPROTECT:
        protect(&call);
        break;
    default:
        on_brk(&call);
    }
}

void nmt_mappings_release(struct nmt_process *process, const struct nmt_event *event)
{
    uint64_t end = nmt_page_ceiling(event->address + event->size);

    if (event->type == NMT_EVENT_MUNMAP)
        unmap(process, event->address, end, event);
    else if (event->detail != MADV_FREE) /* those pages stay until the kernel needs them */
        forget_pages(process, event->address, end, event->time);
}
