#include "base/threads.h"

#include <errno.h>
#include <signal.h>

GThread *nmt_thread_start(const char *name, GThreadFunc body, void *data, GError **error)
{
    g_autoptr(GError) cause = NULL;
    sigset_t all, original;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &original);
    GThread *thread = g_thread_try_new(name, body, data, &cause);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    if (!thread)
        nmt_fail(error, EAGAIN, "cannot start a thread: %s", cause->message);
    return thread;
}
