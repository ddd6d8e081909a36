/* The part of core/renaming.h for holders that are known only as MODULE+0xOFFSET. */
#pragma once

#include "binary/image.h"
#include "snapshot/snapshot.h"

/* A new array, by module. */
uint32_t *nmt_renaming_count_holders(const struct nmt_process_info *process);
void nmt_renaming_name_holders(struct nmt_process_info *process, struct nmt_image *const *images);
