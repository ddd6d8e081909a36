/* The parts of a process that the OOM killer ended. */
#pragma once

#include "diagnose/own_code.h"
#include "diagnose/parts.h"

/* Gives the parts their gains, and adds what came too late for any of them. */
void nmt_death_revise(const struct nmt_process_info *process, GArray *parts, nmt_own_code_t *own);
