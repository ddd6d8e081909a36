/*
 * How much memory reading a file may take. A few bytes of a forged file can describe gigabytes of
 * tables, and GLib aborts when an allocation fails, so readers count before they allocate.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For all the tables of a file of this size; well above what any real one needs. */
uint64_t nmt_allowance_for_file(size_t size);

/* What this process can spare now, within its limits and the machine's memory. */
uint64_t nmt_allowance_available(void);
