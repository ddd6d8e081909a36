#include "runtime/hotspot/jvm.h"

#include <string.h>
#include <sys/mman.h>

#include "base/spans.h"
#include "runtime/hotspot/rules.h"
#include "runtime/hotspot/section.h"
#include "snapshot/snapshot.h"

#define MAX_HEADER_BYTES 64

static uint16_t category_named(const struct nmt_process *process, const char *name)
{
    return nmt_classifier_runtime_category(process->resolver->classifier, name);
}

static void name_categories(const struct nmt_process *process, struct nmt_jvm *jvm)
{
    const GPtrArray *names = jvm->vm->binary->tag_names;

    for (guint tag = 0; tag < names->len; tag++)
        jvm->category_of_tag[tag + 1] = category_named(process, names->pdata[tag]);
    for (unsigned use = 0; use < NMT_HOTSPOT_USE_COUNT; use++)
        jvm->category_of_use[use] = category_named(process, nmt_hotspot_use_names[use]);
    jvm->other_category = category_named(process, "Other");
    jvm->unknown_category = category_named(process, "Unknown");
    jvm->chunk_category = category_named(process, "Arena Chunk");
    jvm->native_threads = category_named(process, "Native Threads");
}

static struct nmt_jvm *create(const struct nmt_process *process, const struct nmt_module *module)
{
    struct nmt_jvm *jvm = g_new(struct nmt_jvm, 1);

    *jvm = (struct nmt_jvm){
        .vm = nmt_hotspot_vm_new(module->image, module->bias, nmt_process_open_memory(process)),
        .module = module,
        .counted_by_nmt = g_byte_array_new(),
        .chunk_header_bytes = 2 * sizeof(uint64_t),
        .arenas = g_hash_table_new(NULL, NULL),
        .arena_tags = g_hash_table_new(NULL, NULL),
        .arena_counts = g_array_new(FALSE, TRUE, sizeof(uint64_t))};
    name_categories(process, jvm);
    return jvm;
}

struct nmt_jvm *nmt_jvm_recognise(struct nmt_process *process, const struct nmt_module *module)
{
    enum nmt_jvm_kind kind = nmt_hotspot_recognise(module->image);
    struct nmt_resolver *resolver = process->resolver;

    if (kind == NMT_JVM_OTHER)
        nmt_process_warn(process,
                         "%s is a JVM but not HotSpot, so it is traced as any other native code: "
                         "NMT's categories and Java frames are missing",
                         module->name);
    if (kind != NMT_JVM_HOTSPOT)
        return NULL;
    struct nmt_jvm *jvm = create(process, module);
    if (!nmt_hotspot_binary_has_tags(jvm->vm->binary))
        nmt_process_warn(process,
                         "%s is stripped or of an unknown release, so NMT's tags are missing and "
                         "the JVM's malloc calls count under its file name; install its debug file",
                         module->name);

    /* Two built-in categories have names that mean something narrower in NMT. */
    nmt_account_divert(process->account, jvm->category_of_use[NMT_HOTSPOT_CODE],
                       category_named(process, "Native Libraries"));
    nmt_account_divert(process->account, NMT_CATEGORY_THREAD, jvm->native_threads);
    if (resolver->runtime_module)
        return jvm;
    jvm->java = nmt_java_frames_new(resolver->frames, jvm->vm, NMT_JAVA_MODULE,
                                    process->context->memo, process->pid);
    resolver->runtime_module = module;
    if (resolver->stepper)
        resolver->stepper->free(resolver->stepper);
    resolver->stepper = nmt_java_frames_stepper(jvm->java);
    nmt_classifier_adopt_runtime_rules(resolver->classifier, nmt_hotspot_rules());
    return jvm;
}

struct nmt_jvm *nmt_jvm_inherit(struct nmt_process *child, const struct nmt_jvm *parent)
{
    struct nmt_jvm *jvm = create(child, parent->module);

    jvm->java = parent->java;
    jvm->is_forked = true;
    g_byte_array_append(jvm->counted_by_nmt, parent->counted_by_nmt->data,
                        parent->counted_by_nmt->len);
    return jvm;
}

void nmt_jvm_free(struct nmt_jvm *jvm)
{
    g_hash_table_unref(jvm->arena_tags);
    g_array_unref(jvm->arena_counts);
    g_hash_table_unref(jvm->arenas);
    g_byte_array_unref(jvm->counted_by_nmt);
    nmt_hotspot_vm_unref(jvm->vm);
    g_free(jvm);
}

uint32_t nmt_jvm_site(struct nmt_process *process, struct nmt_site_key key, uint16_t category)
{
    GByteArray *counted = nmt_jvm_of(process)->counted_by_nmt;

    if (key.origin != NMT_ORIGIN_RULE) {
        key.category = category;
        key.origin = NMT_ORIGIN_RUNTIME;
    }
    uint32_t site = nmt_account_site_id(process->account, key);
    while (counted->len <= site)
        g_byte_array_append(counted, &(uint8_t){false}, 1);
    counted->data[site] = true;
    return site;
}

bool nmt_jvm_nmt_counts(const struct nmt_jvm *jvm, uint32_t site)
{
    return site < jvm->counted_by_nmt->len && jvm->counted_by_nmt->data[site];
}

void nmt_jvm_tag_block(struct nmt_process *process, const struct nmt_event *event,
                       struct nmt_allocation *allocation)
{
    struct nmt_jvm *jvm = nmt_jvm_of(process);
    /* The tag is missing if the call began before the JVM's probes were live. */
    uint16_t category =
        jvm->category_of_tag[event->tag] ? jvm->category_of_tag[event->tag] : jvm->unknown_category;

    /* Before NMT is set up, os::malloc hands the call on to code whose blocks NMT never counts. */
    if (!nmt_hotspot_binary_has_tags(jvm->vm->binary) ||
        !nmt_ranges_find(jvm->vm->binary->allocating, event->caller - 1 - jvm->module->bias))
        return;
    /* os::strdup is told no size, so the header is remembered from the calls that are. */
    if (event->tag && event->tagged_size && event->size - event->tagged_size <= MAX_HEADER_BYTES)
        jvm->header_bytes = event->size - event->tagged_size;
    allocation->size = nmt_excess(event->size, jvm->header_bytes);
    allocation->site =
        nmt_jvm_site(process, nmt_account_site(process->account, allocation->site)->key, category);
}

/* What replaces part of a reservation, such as an archive or a view of the heap, inherits. */
static uint16_t inherited_category(const struct nmt_process *process, const struct nmt_event *event)
{
    const struct nmt_region *replaced = nmt_regions_at(process->account->regions, event->address);

    if (event->type != NMT_EVENT_MMAP || !(event->map_flags & MAP_FIXED) || !replaced)
        return NMT_CATEGORY_NONE;
    struct nmt_site_key key = nmt_account_site(process->account, replaced->site)->key;
    /* The class archive and the class space are reserved as one, and only the archive is a file. */
    if (key.category == nmt_jvm_of(process)->category_of_use[NMT_HOTSPOT_CLASS] &&
        !(event->map_flags & MAP_ANONYMOUS))
        return nmt_jvm_of(process)->category_of_use[NMT_HOTSPOT_SHARED_CLASSES];
    return nmt_jvm_nmt_counts(nmt_jvm_of(process), replaced->site) ? key.category
                                                                   : NMT_CATEGORY_NONE;
}

/* A reservation that failed leaves its tag to the thread's next mmap, which may be anyone's. */
static uint16_t tagged_category(const struct nmt_process *process, const struct nmt_event *event,
                                uint32_t stack)
{
    bool by_jvm = nmt_resolver_verdict(process->resolver, stack).in_runtime ||
                  nmt_stacks_get(process->resolver->stacks, stack)->end == NMT_END_LOST;

    return by_jvm && !(event->map_flags & MAP_STACK)
               ? nmt_jvm_of(process)->category_of_tag[event->tag]
               : NMT_CATEGORY_NONE;
}

uint32_t nmt_jvm_mapping_site(struct nmt_process *process, const struct nmt_event *event,
                              uint32_t site)
{
    const struct nmt_jvm *jvm = nmt_jvm_of(process);
    struct nmt_site_key key = nmt_account_site(process->account, site)->key;
    uint16_t tagged = tagged_category(process, event, key.stack);
    /* These are what a reservation gets when nobody chose a tag for it. */
    bool vague = tagged == jvm->other_category || tagged == jvm->unknown_category;
    const uint16_t answers[] = {
        inherited_category(process, event), vague ? NMT_CATEGORY_NONE : tagged,
        nmt_classify_runtime_mapping(process->resolver->classifier,
                                     nmt_resolver_verdict(process->resolver, key.stack)),
        tagged};

    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
        if (answers[i])
            return nmt_jvm_site(process, key, answers[i]);
    return site;
}
