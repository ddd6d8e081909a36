#include "runtime/hotspot/freeze.h"

#include "runtime/hotspot/code.h"
#include "runtime/hotspot/jvm.h"
#include "runtime/hotspot/section.h"

#define OLDEST_KNOWN_RELEASE 17
#define NEWEST_KNOWN_RELEASE 25

static const char *category_name(const struct nmt_process *process, uint16_t category)
{
    return nmt_classifier_category_name(process->resolver->classifier, category);
}

static void add_to_group(struct nmt_process_info *info, GArray *groups, const char *name,
                         const struct nmt_usage *usage)
{
    /* Equal strings of one snapshot are the same string. */
    struct nmt_group_info fresh = {.name = nmt_snapshot_string(info->strings, name)};
    guint index = 0;

    while (index < groups->len &&
           g_array_index(groups, struct nmt_group_info, index).name != fresh.name)
        index++;
    if (index == groups->len)
        g_array_append_val(groups, fresh);
    nmt_usage_add(&g_array_index(groups, struct nmt_group_info, index).usage, usage, +1);
}

static void copy_arenas(const struct nmt_process *process, struct nmt_process_info *info,
                        GArray *arenas)
{
    const struct nmt_account *account = process->account;
    const GArray *counts = nmt_jvm_of(process)->arena_counts;

    for (guint id = 1; id < account->categories->len; id++) {
        struct nmt_usage usage = {
            .malloc = {.bytes = g_array_index(account->categories, struct nmt_tally, id).reassigned,
                       .count = id < counts->len ? g_array_index(counts, uint64_t, id) : 0}};

        if (usage.malloc.bytes)
            add_to_group(info, arenas, category_name(process, (uint16_t)id), &usage);
    }
}

/* The JVM's own memory that has no tag here may well have one in NMT. */
static bool is_undecided(const struct nmt_process *process, struct nmt_site_key key)
{
    bool in_jvm = nmt_resolver_verdict(process->resolver, key.stack).in_runtime;

    if (key.category == NMT_CATEGORY_BEFORE_ATTACH || key.category == NMT_CATEGORY_UNEXPLAINED ||
        key.category == NMT_CATEGORY_HEAP)
        return true;
    if (key.category == nmt_jvm_of(process)->native_threads)
        return !nmt_jvm_of(process)->knows_all_threads;
    if (key.kind == NMT_SITE_FAULT && key.origin == NMT_ORIGIN_BUILTIN)
        return false;
    return in_jvm && (key.kind != NMT_SITE_MALLOC ||
                      !nmt_hotspot_binary_has_tags(nmt_jvm_of(process)->vm->binary));
}

static const char *library_of(const struct nmt_process *process, struct nmt_site_key key)
{
    const struct nmt_module *owner =
        key.kind == NMT_SITE_MALLOC
            ? nmt_resolver_owner(process->resolver,
                                 nmt_stacks_get(process->resolver->stacks, key.stack))
            : NULL;

    return owner ? owner->name : category_name(process, key.category);
}

static int compare_resident(const void *a, const void *b)
{
    return NMT_COMPARE(((const struct nmt_group_info *)b)->usage.resident,
                       ((const struct nmt_group_info *)a)->usage.resident);
}

/* Returns the resident bytes that are undecided. */
static uint64_t copy_outside_nmt(const struct nmt_process *process, const struct nmt_ledger *ledger,
                                 struct nmt_process_info *info, GArray *parts)
{
    const struct nmt_usage *rows = (const void *)ledger->categories->data;
    const struct nmt_usage *allocator = &rows[NMT_CATEGORY_ALLOCATOR];
    uint64_t undecided = rows[NMT_CATEGORY_UNEXPLAINED].resident;

    for (uint32_t id = 1; id < ledger->sites->len; id++) {
        struct nmt_site_key key = nmt_account_site(process->account, id)->key;
        const struct nmt_usage *usage =
            &g_array_index(ledger->sites, struct nmt_ledger_site, id).usage;

        if (nmt_jvm_nmt_counts(nmt_jvm_of(process), id) || key.origin == NMT_ORIGIN_RUNTIME ||
            key.category == NMT_CATEGORY_ALLOCATOR || key.category == NMT_CATEGORY_UNEXPLAINED ||
            !(usage->resident || nmt_usage_reserved(usage)))
            continue;
        if (is_undecided(process, key))
            undecided += usage->resident;
        else
            add_to_group(info, parts, library_of(process, key), usage);
    }
    /* Without the allocator's probes, that row also holds live blocks. */
    if (nmt_context_measures(process->context, NMT_FIGURE_TOUCHES))
        undecided += allocator->resident;
    else if (nmt_usage_reserved(allocator))
        add_to_group(info, parts, nmt_category_names[NMT_CATEGORY_ALLOCATOR], allocator);
    g_array_sort(parts, compare_resident);
    return undecided;
}

/* Takes over `text`. */
static void warn(struct nmt_process_info *info, char *text)
{
    const char *kept = nmt_snapshot_string(info->strings, text);

    g_array_append_val(info->warnings, kept);
    g_free(text);
}

static void warn_of_missing_spaces(const struct nmt_jvm *jvm, struct nmt_process_info *info)
{
    static const enum nmt_hotspot_use expected[] = {NMT_HOTSPOT_HEAP, NMT_HOTSPOT_CODE,
                                                    NMT_HOTSPOT_THREAD, NMT_HOTSPOT_METASPACE};
    g_autoptr(GString) missing = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        if (!(jvm->uses_found & 1U << expected[i]))
            g_string_append_printf(missing, "%s%s%s", missing->len ? ", " : "",
                                   nmt_hotspot_use_names[expected[i]],
                                   expected[i] == NMT_HOTSPOT_METASPACE ? " and Class" : "");
    if (missing->len)
        warn(info,
             g_strdup_printf("the ranges of %s could not be read from the JVM, so that memory "
                             "may count under Before Attach or another category",
                             missing->str));
}

static void add_warnings(const struct nmt_jvm *jvm, struct nmt_process_info *info)
{
    const struct nmt_hotspot_vm *vm = jvm->vm;
    const char *lacking = nmt_hotspot_code_lacks(vm);

    if (!vm->loaded) {
        warn(info, g_strdup("the JVM's tables (vmStructs) could not be read, so Java frames stay "
                            "addresses, and its heap and other spaces are not placed by range"));
        return;
    }
    if (vm->major_version < OLDEST_KNOWN_RELEASE || vm->major_version > NEWEST_KNOWN_RELEASE)
        warn(info, g_strdup_printf("JDK %u is outside the releases that nmtrace knows, %d to %d; "
                                   "arenas, lines, inlined methods and some spaces may be missing",
                                   vm->major_version, OLDEST_KNOWN_RELEASE, NEWEST_KNOWN_RELEASE));
    if (lacking)
        warn(info, g_strdup_printf("this JVM does not describe %s, so Java frames stay addresses",
                                   lacking));
    warn_of_missing_spaces(jvm, info);
    if (jvm->repeated)
        warn(info, g_strdup("this ZGC maps its heap three times; resident counts each page once, "
                            "but RSS, reserved and committed count every view"));
}

void nmt_jvm_freeze(struct nmt_process *process, const struct nmt_ledger *ledger,
                    struct nmt_process_info *info)
{
    const struct nmt_jvm *jvm = nmt_jvm_of(process);
    struct nmt_section_info *section =
        nmt_process_add_section(info, NMT_JVM_SECTION, jvm->vm->release);

    info->repeated = jvm->repeated;
    copy_arenas(process, info, nmt_section_add_table(section, NMT_JVM_ARENAS));
    uint64_t undecided = copy_outside_nmt(process, ledger, info,
                                          nmt_section_add_table(section, NMT_JVM_OUTSIDE_NMT)) +
                         nmt_process_fixed_usage(info, NMT_CATEGORY_SINCE_READING)->resident;
    add_to_group(info, nmt_section_add_table(section, NMT_JVM_UNDECIDED), "",
                 &(struct nmt_usage){.resident = undecided});
    add_warnings(jvm, info);
}
