/* Passing each event to its process, and those that begin or end one: fork, exec and exit. */
#pragma once

#include "core/targets.h"

void nmt_life_handle(struct nmt_targets *targets, const struct nmt_event *event, size_t size);
