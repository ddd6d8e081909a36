/* Level pages: whose site a page belongs to, once a fault or a call has brought it in. */
#pragma once

#include "tracer/process.h"

/* For a FAULT event: one page, or with a size the whole range that a call populated. */
void nmt_touches_handle(struct nmt_process *process, const struct nmt_event *event,
                        const struct nmt_thread *thread, uint32_t stack);
