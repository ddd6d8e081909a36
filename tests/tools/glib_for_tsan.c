/*
 * GLib locks with futexes of its own, which ThreadSanitizer cannot see. The linker sends our calls
 * here, and each tells it of the order that the real function guarantees.
 */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/* tests.mk reads the names from the uses of this macro. */
#define WRAP(name) __wrap_##name
#define REAL(name)                                                                                 \
    ({                                                                                             \
        extern __typeof__(name) __real_##name;                                                     \
        __real_##name;                                                                             \
    })

void WRAP(g_mutex_lock)(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

void WRAP(g_mutex_unlock)(GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void WRAP(g_cond_wait)(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_cond_wait)(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean WRAP(g_cond_wait_until)(GCond *cond, GMutex *mutex, gint64 end)
{
    __tsan_release(mutex);
    gboolean signalled = REAL(g_cond_wait_until)(cond, mutex, end);
    __tsan_acquire(mutex);
    return signalled;
}

void WRAP(g_async_queue_push)(GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    REAL(g_async_queue_push)(queue, item);
}

static void *taken(void *item)
{
    if (item)
        __tsan_acquire(item);
    return item;
}

void *WRAP(g_async_queue_pop)(GAsyncQueue *queue)
{
    return taken(REAL(g_async_queue_pop)(queue));
}

void *WRAP(g_async_queue_try_pop)(GAsyncQueue *queue)
{
    return taken(REAL(g_async_queue_try_pop)(queue));
}

struct pool_task {
    GFunc function;
    void *data;
};

/* Our pools have one thread at a time, though not always the same. */
static void run_task(void *item, void *data)
{
    struct pool_task *task = data;

    __tsan_acquire(item);
    __tsan_acquire(task);
    task->function(item, task->data);
    __tsan_release(task);
}

GThreadPool *WRAP(g_thread_pool_new)(GFunc function, void *data, int threads, gboolean exclusive,
                                     GError **error)
{
    struct pool_task task = {function, data};

    return REAL(g_thread_pool_new)(run_task, g_memdup2(&task, sizeof(task)), threads, exclusive,
                                   error);
}

gboolean WRAP(g_thread_pool_push)(GThreadPool *pool, void *item, GError **error)
{
    __tsan_release(item);
    return REAL(g_thread_pool_push)(pool, item, error);
}

void WRAP(g_thread_pool_free)(GThreadPool *pool, gboolean at_once, gboolean wait)
{
    void *task = pool->user_data;

    REAL(g_thread_pool_free)(pool, at_once, wait);
    __tsan_acquire(task);
}

static _Thread_local GDestroyNotify clear_box;

static void clear_after_all_releases(void *box)
{
    __tsan_acquire(box);
    if (clear_box)
        clear_box(box);
}

void WRAP(g_atomic_rc_box_release_full)(void *box, GDestroyNotify clear)
{
    __tsan_release(box);
    clear_box = clear;
    REAL(g_atomic_rc_box_release_full)(box, clear_after_all_releases);
}

/* A race ends the program, and so fails its test. What GLib does under its locks is its own. */
const char *__tsan_default_options(void)
{
    return "halt_on_error=1 report_thread_leaks=0 atexit_sleep_ms=0";
}

const char *__tsan_default_suppressions(void)
{
    /* libevent takes a socket out of its epoll set after closing it, which only fails. */
    return "called_from_lib:libglib-2.0.so\nrace:epoll_ctl\n";
}
