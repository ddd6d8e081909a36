/* Go's section and warnings for a snapshot. */
#pragma once

#include "runtime/go/history.h"

void nmt_go_freeze(const struct nmt_go_binary *binary, const struct nmt_go_history *history,
                   struct nmt_process_info *info);
