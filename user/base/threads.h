/* Starting threads inside a program that may be someone else's, and at its limit. */
#pragma once

#include "base/error.h"

/* The thread takes no signals. Returns NULL if it cannot be made. */
GThread *nmt_thread_start(const char *name, GThreadFunc body, void *data, GError **error);
