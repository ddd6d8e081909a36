#include "runtime/go/look.h"

#include <unistd.h>

#include "base/files.h"
#include "runtime/go/marks.h"

static void sum_classes(struct nmt_go_look *look, const GArray *resident)
{
    const struct nmt_go_heap *heap = look->heap;

    look->allocated = nmt_go_heap_sum(heap, NULL);
    if (heap->survivors)
        look->survivors = nmt_go_heap_sum(heap, heap->survivors);
    if (look->marks)
        look->reached = nmt_go_heap_sum(heap, look->marks);
    for (guint i = 0; i < heap->spans->len; i++) {
        const struct nmt_go_span *span = &g_array_index(heap->spans, struct nmt_go_span, i);
        struct nmt_go_class *class = &look->classes[span->class];

        class->size = span->size;
        class->bytes += span->end - span->start;
        class->resident += nmt_spans_measure(resident, span->start, span->end);
    }
    for (unsigned i = NMT_GO_SMALL_CLASSES; i < NMT_GO_CLASSES; i++)
        if (look->allocated.counts[i])
            look->classes[i].size = look->allocated.bytes[i] / look->allocated.counts[i];
}

void nmt_go_look_read(struct nmt_go_look *look, const struct nmt_target_memory *memory)
{
    struct nmt_go_target target = {nmt_go_binary_of(look->image), look->bias, *memory};

    look->time = nmt_clock_now();
    look->heap = nmt_go_heap_read(&target);
    if (look->heap && !look->heap->spans->len && !look->heap->is_torn) {
        g_clear_pointer(&look->heap, nmt_go_heap_free);
        look->time = 0;
    }
    if (!look->heap)
        return;
    look->goroutines = nmt_go_goroutines_read(&target);
    look->profile = nmt_go_profile_read(&target, look->heap->accounts.collections,
                                        look->heap->is_swept && look->heap->survivors);
    look->marked = nmt_clock_now();
    if (look->wants_marks && look->goroutines && !look->heap->is_torn)
        look->marks = nmt_go_mark(&target, look->heap, look->goroutines->stacks);
    sum_classes(look, memory->resident);
}

static bool read_descriptor(void *fd, uint64_t address, void *buffer, size_t size)
{
    return pread(*(int *)fd, buffer, size, (off_t)address) == (ssize_t)size;
}

static void run(struct nmt_study *study, const struct nmt_handle *handle,
                const struct nmt_reading *reading)
{
    struct nmt_go_look *look = (struct nmt_go_look *)study;
    NMT_AUTOCLOSE int fd = handle->type->open_memory(handle);

    if (reading->memory)
        nmt_go_look_read(look, reading->memory);
    else if (fd >= 0)
        nmt_go_look_read(look, &(struct nmt_target_memory){read_descriptor, &fd, reading->vmas,
                                                           reading->resident, NULL});
    /* One that ended meanwhile keeps what was last read. */
    if (!look->heap && handle->type->has_exited(handle))
        look->time = 0;
}

static void free_look(struct nmt_study *study)
{
    struct nmt_go_look *look = (struct nmt_go_look *)study;

    g_free(look->marks);
    nmt_go_profile_free(look->profile);
    nmt_go_goroutines_free(look->goroutines);
    nmt_go_heap_free(look->heap);
    nmt_image_unref(look->image);
    g_free(look);
}

struct nmt_go_look *nmt_go_look_new(struct nmt_image *image, uint64_t bias, bool wants_marks)
{
    struct nmt_go_look *look = g_new0(struct nmt_go_look, 1);

    look->study = (struct nmt_study){.run = run, .free = free_look};
    look->image = nmt_image_ref(image);
    look->bias = bias;
    look->wants_marks = wants_marks;
    return look;
}
