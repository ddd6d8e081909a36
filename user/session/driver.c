#include "session/driver.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/threads.h"

/* The target's threads may outnumber the cores, and the ring must be drained all the same. */
#define LOOP_NICENESS (-15)
#define IDLE_MILLISECONDS 20

struct nmt_driver {
    struct nmt_driver_client client;
    GThread *thread;
    int wakeup;           /* counts the callers that wait for the lock or hold it */
    int callers;          /* the same, atomic */
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t unlocked;
    struct nmt_tracer *tracer;
    bool is_closing;
};

static bool tend(struct nmt_driver_client client, struct nmt_tracer *tracer)
{
    return !client.tend || client.tend(client.data, tracer);
}

static void step_to_the_end(struct nmt_tracer *tracer, struct nmt_driver_client client, int fd)
{
    /* On Linux this affects the calling thread alone. */
    setpriority(PRIO_PROCESS, 0, LOOP_NICENESS);
    while (tend(client, tracer) && nmt_tracer_step(tracer, fd))
        continue;
}

static void stop(struct nmt_tracer *tracer)
{
    nmt_tracer_stop(tracer);
    setpriority(PRIO_PROCESS, 0, 0);
}

void nmt_driver_run(struct nmt_tracer *tracer, struct nmt_driver_client client, int fd)
{
    step_to_the_end(tracer, client, fd);
    stop(tracer);
}

/* A mutex is not fair, so it is handed over; and callers that never pause cannot keep it. */
static bool take_turns(void *data, struct nmt_tracer *tracer)
{
    struct nmt_driver *driver = data;

    if (g_atomic_int_get(&driver->callers))
        pthread_cond_wait(&driver->unlocked, &driver->lock);
    return !driver->is_closing && tend(driver->client, tracer);
}

static void *drive(void *data)
{
    struct nmt_driver *driver = data;

    pthread_mutex_lock(&driver->lock);
    step_to_the_end(driver->tracer, (struct nmt_driver_client){take_turns, driver}, driver->wakeup);
    if (!driver->is_closing)
        stop(driver->tracer);
    while (!driver->is_closing && driver->client.tend) {
        poll(&(struct pollfd){.fd = driver->wakeup, .events = POLLIN}, 1, IDLE_MILLISECONDS);
        take_turns(driver, driver->tracer);
    }
    pthread_mutex_unlock(&driver->lock);
    return NULL;
}

struct nmt_driver *nmt_driver_start(struct nmt_tracer *tracer, struct nmt_driver_client client,
                                    GError **error)
{
    struct nmt_driver *driver = g_new(struct nmt_driver, 1);

    *driver = (struct nmt_driver){.client = client,
                                  .wakeup = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE),
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .unlocked = PTHREAD_COND_INITIALIZER,
                                  .tracer = tracer};
    if (driver->wakeup < 0)
        nmt_fail_errno(error, "cannot make an eventfd");
    else
        driver->thread = nmt_thread_start("nmtrace", drive, driver, error);
    if (!driver->thread)
        g_clear_pointer(&driver, nmt_driver_free);
    return driver;
}

void nmt_driver_free(struct nmt_driver *driver)
{
    if (driver->thread) {
        nmt_driver_lock(driver);
        driver->is_closing = true;
        nmt_driver_unlock(driver);
        g_thread_join(driver->thread);
    }
    nmt_tracer_free(driver->tracer);
    if (driver->wakeup >= 0)
        close(driver->wakeup);
    g_free(driver);
}

struct nmt_tracer *nmt_driver_lock(struct nmt_driver *driver)
{
    g_atomic_int_inc(&driver->callers);
    eventfd_write(driver->wakeup, 1);
    pthread_mutex_lock(&driver->lock);
    return driver->tracer;
}

void nmt_driver_unlock(struct nmt_driver *driver)
{
    eventfd_t one;

    eventfd_read(driver->wakeup, &one);
    g_atomic_int_add(&driver->callers, -1);
    pthread_cond_signal(&driver->unlocked);
    pthread_mutex_unlock(&driver->lock);
}
