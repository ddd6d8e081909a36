#include "core/events.h"

#include <string.h>

#include "core/mappings.h"
#include "core/runtimes.h"
#include "core/sharing.h"
#include "core/timing.h"

static void name_thread(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    struct nmt_thread *thread = nmt_process_thread(process, event->tid);
    g_autofree char *name =
        g_strndup((const char *)(event + 1), MIN(size - sizeof(*event), NMT_COMM_SIZE));

    nmt_account_retire_thread(process->account, thread->row);
    thread->row = nmt_account_add_thread(process->account, event->tid, name);
    thread->matches = nmt_classify_thread(process->resolver->classifier, name);
    if ((pid_t)event->tid == process->pid) {
        g_free(process->comm);
        process->comm = g_steal_pointer(&name);
    }
}

static void note_file(struct nmt_thread *thread, const struct nmt_event *event, size_t size)
{
    const char *next = (const char *)(event + 1);
    const char *end = (const char *)event + size;
    g_autoptr(GString) path = g_string_new(NULL);

    while (next < end) {
        size_t length = strnlen(next, (size_t)(end - next));

        g_string_prepend_c(g_string_prepend_len(path, next, (gssize)length), '/');
        next += length + 1;
    }
    g_clear_pointer(&thread->path, g_ref_string_release);
    thread->path = g_ref_string_new(path->str);
    thread->inode = event->address;
}

static void change_mappings(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    struct nmt_thread *thread = nmt_process_thread(process, event->tid);
    struct nmt_timing_before before = nmt_timing_before_mapping(process, event);
    uint32_t stack = nmt_process_stack(process, event, size);

    if (event->type == NMT_EVENT_MUNMAP || event->type == NMT_EVENT_MADVISE)
        nmt_mappings_release(process, event);
    else
        nmt_mappings_acquire(process, event, thread, stack);
    nmt_timing_note_mapping(process, event, thread, stack, before);
}

void nmt_events_apply(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    const struct nmt_context *context = process->context;

    nmt_account_advance(process->account, event->time);
    if (event->flags & NMT_FLAG_OVERWRITES)
        nmt_sharing_note_fault(process, event, size);
    /* Events of the first meter are still on their way when its fallback takes over. */
    if (context->first_meter->take_event(process, event, size) ||
        (context->meter != context->first_meter &&
         context->meter->take_event(process, event, size)))
        return;
    NMT_RUNTIMES_CALL(process, take_event, event, size);
    switch (event->type) {
    case NMT_EVENT_MUNMAP:
    case NMT_EVENT_MADVISE:
    case NMT_EVENT_MMAP:
    case NMT_EVENT_MREMAP:
    case NMT_EVENT_MPROTECT:
    case NMT_EVENT_BRK:
        change_mappings(process, event, size);
        break;
    case NMT_EVENT_FILE:
        note_file(nmt_process_thread(process, event->tid), event, size);
        break;
    case NMT_EVENT_THREAD_NAME:
        name_thread(process, event, size);
        break;
    case NMT_EVENT_THREAD_EXIT:
        nmt_account_retire_thread(process->account, nmt_process_thread(process, event->tid)->row);
        g_hash_table_remove(process->threads, GUINT_TO_POINTER(event->tid));
        break;
    case NMT_EVENT_LIBRARIES:
        process->unopened.needs_maps = true;
        break;
    default:
        break;
    }
}
