#include "core/perf_names.h"

#include <errno.h>

/* So much takes the thread that owns the tables some tens of milliseconds. */
#define MOST_READ_AT_ONCE (2 * NMT_MIB)
#define FIRST_PAUSE (20 * NMT_MILLISECOND)
#define LONGEST_PAUSE (5 * NMT_SECOND)
#define MOST_ENTRIES_SEARCHED 8192
#define SEARCH_PAUSE_FACTOR 500

/* The frames at one address. */
struct naming {
    uint64_t serial;  /* of the entry that they are from */
    uint64_t edition; /* of the table, when it last had that entry there */
    unsigned count;
    const struct nmt_frame *frames[];
};

struct nmt_perf_names {
    struct nmt_process *process;
    const struct nmt_perf_writer *writer;
    struct nmt_perf_map *map; /* NULL until it is found */
    GError *absence;          /* why it was not */
    uint64_t next_search;
    uint64_t pause;
    uint64_t polled_for; /* the time of the last event that it was read for */
    GHashTable *namings; /* by address, and whether that follows a call */
    const struct nmt_frame *interpreter;
    uint64_t next_copy_search;
    bool copies_interpreter;
    bool has_met_code;
    bool has_met_interpreter;
    bool has_missed_inlined;
};

struct nmt_perf_names *nmt_perf_names_new(struct nmt_process *process,
                                          const struct nmt_perf_writer *writer)
{
    struct nmt_perf_names *names = g_new(struct nmt_perf_names, 1);

    *names = (struct nmt_perf_names){.process = process,
                                     .writer = writer,
                                     .namings = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return names;
}

void nmt_perf_names_free(struct nmt_perf_names *names)
{
    g_hash_table_unref(names->namings);
    g_clear_error(&names->absence);
    nmt_perf_map_free(names->map);
    g_free(names);
}

void nmt_perf_names_forget_frames(struct nmt_perf_names *names)
{
    g_hash_table_remove_all(names->namings);
}

void nmt_perf_names_adopt(struct nmt_perf_names *names, struct nmt_perf_map *map)
{
    if (names->map)
        nmt_perf_map_free(map);
    else
        names->map = map;
}

static void search(struct nmt_perf_names *names)
{
    const struct nmt_process *process = names->process;
    const struct nmt_handle *handle = process->handle;

    if (!handle || !handle->type->open_perf_map || nmt_clock_now() < names->next_search)
        return;
    g_autoptr(GError) error = NULL;
    int fd =
        handle->type->open_perf_map(handle, process->predates_trace ? 0 : process->began, &error);

    if (fd >= 0)
        names->map = nmt_perf_map_new(fd);
    /* That it has ended since says less than why the search failed while it lived. */
    if (fd >= 0 || !names->absence || error->code != ESRCH) {
        g_clear_error(&names->absence);
        names->absence = g_steal_pointer(&error);
    }
    names->pause = CLAMP(2 * names->pause, FIRST_PAUSE, LONGEST_PAUSE);
    names->next_search = nmt_clock_now() + names->pause;
}

void nmt_perf_names_poll(struct nmt_perf_names *names)
{
    if (names->map)
        nmt_perf_map_read(names->map, MOST_READ_AT_ONCE);
}

/* The table that has all lines up to `time`, or NULL. */
static const struct nmt_perf_table *table_for(struct nmt_perf_names *names, uint64_t time)
{
    if (time != names->polled_for) {
        names->polled_for = time;
        if (!names->map)
            search(names);
        if (names->map && time > names->map->complete_at)
            nmt_perf_names_poll(names);
    }
    return names->map && time <= names->map->complete_at ? names->map->table : NULL;
}

static const struct nmt_frame *make_frame(const struct nmt_perf_names *names,
                                          const struct nmt_managed_position *position,
                                          bool is_inlined)
{
    struct nmt_frames *frames = names->process->resolver->frames;

    return (is_inlined ? nmt_frames_inlined_frame : nmt_frames_managed_frame)(
        frames, nmt_frames_module(frames, NULL, names->writer->dialect->module, 0), position);
}

static bool has_interpreter_copy(const struct nmt_perf_names *names)
{
    const struct nmt_perf_table *table = names->map ? names->map->table : NULL;
    const GArray *code = names->process->code;
    unsigned seen = 0;

    for (guint i = 0; table && i < code->len; i++) {
        const struct nmt_code_range *range = &g_array_index(code, struct nmt_code_range, i);
        const struct nmt_perf_entry *entry = nmt_module_is_generated(range->module)
                                                 ? nmt_perf_table_from(table, range->start)
                                                 : NULL;

        for (; entry && entry->start < range->end && seen++ < MOST_ENTRIES_SEARCHED;
             entry = nmt_perf_table_from(table, entry->end))
            if (names->writer->dialect->is_interpreter_copy(entry->name))
                return true;
    }
    return false;
}

/* For a function with no code of its own. If it may be the user's, its caller is not to blame. */
static const struct nmt_frame *interpreted_frame(struct nmt_perf_names *names,
                                                 struct nmt_managed_position position,
                                                 bool is_inlined)
{
    uint64_t now = names->copies_interpreter ? 0 : nmt_clock_now();

    if (now > names->next_copy_search) {
        names->copies_interpreter = has_interpreter_copy(names);
        names->next_copy_search = now + (nmt_clock_now() - now) * SEARCH_PAUSE_FACTOR;
        if (names->copies_interpreter)
            nmt_perf_names_forget_frames(names);
    }
    names->has_met_interpreter = true;
    position.function = names->copies_interpreter ? "<interpreter>" : "<interpreted function>";
    return make_frame(names, &position, is_inlined);
}

static bool is_interpreter(const struct nmt_perf_names *names, const char *name)
{
    return names->writer->host && names->writer->dialect->is_interpreter(name);
}

/* `entry` may be NULL. */
static const struct nmt_frame *frame_of(struct nmt_perf_names *names,
                                        const struct nmt_perf_entry *entry,
                                        struct nmt_managed_position position, bool is_inlined)
{
    if (!entry || !*entry->name || is_interpreter(names, entry->name))
        return interpreted_frame(names, position, is_inlined);
    names->writer->dialect->parse(entry->name, &position);
    const struct nmt_frame *frame = make_frame(names, &position, is_inlined);
    nmt_managed_position_clear(&position);
    return frame;
}

static unsigned add_inlined(struct nmt_perf_names *names, const struct nmt_perf_place *place,
                            uint64_t address, const struct nmt_frame **frames)
{
    uint64_t starts[NMT_PERF_MAX_INLINED];
    int found = place->host ? names->writer->dialect->find_inlined(place, starts) : 0;
    unsigned count = (unsigned)MAX(found, 0);

    names->has_missed_inlined |= found < 0;
    for (unsigned i = 0; i < count; i++) {
        const struct nmt_perf_entry *entry = nmt_perf_table_from(place->table, starts[i]);

        frames[i] = frame_of(names, entry && entry->start == starts[i] ? entry : NULL,
                             (struct nmt_managed_position){.address = address}, true);
    }
    return count;
}

/* The target's memory is read now, and says nothing of the event if the code has been replaced. */
static bool is_still_there(struct nmt_perf_names *names, uint64_t address, uint64_t serial)
{
    nmt_perf_names_poll(names);
    const struct nmt_perf_entry *entry =
        names->map->table ? nmt_perf_table_from(names->map->table, address) : NULL;

    return entry && entry->serial == serial;
}

static struct naming *new_naming(struct nmt_perf_names *names, const struct nmt_frame *native,
                                 const struct nmt_perf_entry *entry)
{
    const struct nmt_frame *frames[NMT_PERF_MAX_INLINED + 1];
    struct nmt_perf_place place = {names->process, names->writer->host, names->map->table, entry,
                                   native->address - native->after_call};
    struct naming head = {entry->serial, place.table->edition,
                          add_inlined(names, &place, native->address, frames)};

    frames[head.count++] = frame_of(
        names, entry,
        (struct nmt_managed_position){.address = native->address,
                                      .offset = (uint32_t)(native->address - entry->start)},
        false);
    if (head.count > 1 && !is_still_there(names, place.address, head.serial)) {
        frames[0] = frames[head.count - 1];
        head.count = 1;
        names->has_missed_inlined = true;
    }
    struct naming *naming = g_malloc(sizeof(head) + head.count * sizeof(void *));
    *naming = head;
    memcpy(naming->frames, frames, head.count * sizeof(void *));
    return naming;
}

static const struct naming *look_up(struct nmt_perf_names *names, const struct nmt_frame *native,
                                    const struct nmt_perf_table *table, uint64_t time)
{
    void *key = GSIZE_TO_POINTER(2 * native->address + native->after_call);
    struct naming *naming = g_hash_table_lookup(names->namings, key);

    if (naming && naming->edition == table->edition && time >= table->changed_by)
        return naming;
    const struct nmt_perf_entry *entry =
        nmt_perf_table_at(table, native->address - native->after_call, time);
    if (!entry)
        return NULL;
    if (naming && naming->serial == entry->serial) {
        naming->edition = table->edition;
        return naming;
    }
    naming = new_naming(names, native, entry);
    g_hash_table_insert(names->namings, key, naming);
    return naming;
}

struct nmt_step nmt_perf_names_of(struct nmt_perf_names *names, const struct nmt_frame *native,
                                  uint64_t time)
{
    if (native->symbol && !is_interpreter(names, native->symbol->name))
        return (struct nmt_step){0};
    const struct nmt_perf_table *table = table_for(names, time);

    names->has_met_code = true;
    if (native->symbol) {
        names->interpreter =
            interpreted_frame(names,
                              (struct nmt_managed_position){
                                  .address = native->address,
                                  .offset = (uint32_t)(native->address - native->module->bias -
                                                       native->symbol->address)},
                              false);
        return (struct nmt_step){.frames = &names->interpreter, .count = 1};
    }
    const struct naming *naming = table ? look_up(names, native, table, time) : NULL;
    return naming ? (struct nmt_step){.frames = naming->frames, .count = naming->count}
                  : (struct nmt_step){0};
}

void nmt_perf_names_warn(const struct nmt_perf_names *names, struct nmt_process_info *info)
{
    const struct nmt_perf_dialect *dialect = names->writer->dialect;
    const struct nmt_perf_map *map = names->map;
    const GError *error = map ? map->refusal : names->absence;

    if (!names->has_met_code)
        return;
    if (error && error->code == ENOENT)
        nmt_process_info_warn(
            info, "it writes no perf map, so the frames of its generated code have no names; %s",
            dialect->remedy);
    else if (error)
        nmt_process_info_warn(info,
                              "its perf map is not used, so the frames of its generated code have "
                              "no names: %s",
                              error->message);
    else if (names->has_met_interpreter && !names->copies_interpreter &&
             !has_interpreter_copy(names))
        nmt_process_info_warn(info, "some functions that it interprets have no names; %s",
                              dialect->interpreter_remedy);
    if (names->has_missed_inlined)
        nmt_process_info_warn(
            info, "some optimised functions stand for others that they have inlined; %s",
            dialect->inlining_remedy);
    if (map && map->was_cut)
        nmt_process_info_warn(info, "its perf map was cut short during the trace, so the code that "
                                    "is older than that has lost its names");
}
