#include "runtime/go/target.h"

bool nmt_go_read_global(const struct nmt_go_target *target, uint64_t variable, void *buffer,
                        size_t size)
{
    const struct nmt_target_memory *memory = &target->memory;
    uint64_t start = target->bias + variable;

    return variable && nmt_go_is_address(start) &&
           nmt_target_is_private(memory, start, start + size) &&
           !nmt_target_hides(memory, start, start + size) &&
           memory->read(memory->data, start, buffer, size);
}

GArray *nmt_go_read_pointers(const struct nmt_go_target *target, uint64_t variable, uint64_t most)
{
    struct {
        uint64_t start;
        uint64_t count;
        uint64_t room;
    } slice;
    guint kept = 0;

    if (!nmt_go_read_global(target, variable, &slice, sizeof(slice)) ||
        slice.count > MIN(slice.room, most))
        return NULL;
    size_t size = slice.count * sizeof(uint64_t);
    if (size && (!nmt_go_is_address(slice.start) ||
                 !nmt_target_is_private(&target->memory, slice.start, slice.start + size)))
        return NULL;
    g_autoptr(GArray) pointers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t *all = (uint64_t *)g_array_set_size(pointers, slice.count)->data;
    if (size && !nmt_target_fetch(&target->memory, slice.start, all, size))
        return NULL;
    g_array_sort(pointers, nmt_compare_words);
    for (guint i = 0; i < pointers->len; i++)
        if (nmt_go_is_address(all[i]) && (!kept || all[i] != all[kept - 1]))
            all[kept++] = all[i];
    return g_array_set_size(g_steal_pointer(&pointers), kept);
}

bool nmt_go_copy(struct nmt_window *window, uint64_t address, void *buffer, size_t size)
{
    if (!nmt_go_is_address(address))
        return false;
    if (nmt_spans_measure(window->memory->resident, address, address + size) != size)
        return nmt_target_fetch(window->memory, address, buffer, size);
    memcpy(buffer, nmt_window_at(window, address, size), size);
    return true;
}
