/* The addresses whose pages a process has given back since /proc was last read. */
#pragma once

#include "core/reading.h"

struct nmt_released;

struct nmt_released *nmt_released_new(void);
void nmt_released_free(struct nmt_released *released);

/* `last` is the last reading, or NULL. What went before that began is forgotten. */
void nmt_released_add(struct nmt_released *released, uint64_t start, uint64_t end, uint64_t time,
                      const struct nmt_reading *last);

/* Takes out of the reading's resident pages those that went after it began. */
void nmt_released_apply(const struct nmt_released *released, struct nmt_reading *reading);
