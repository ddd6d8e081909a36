/* Handing results over: the snapshot file, and the report. These say their own errors. */
#pragma once

#include "api/bridge.h"
#include "cli/settings.h"

/* If the snapshot cannot be saved the report is still made, and the other way round. */
bool nmt_deliver_snapshot(const struct nmt_settings *settings, const struct nmt_snapshot *snapshot,
                          FILE *usual);
bool nmt_deliver_diff(const struct nmt_settings *settings, const struct nmt_diff *diff);

/* Loads a snapshot operand, unless the report would overwrite it. */
struct nmtrace_snapshot *nmt_deliver_load(const struct nmt_settings *settings, const char *path);

/* Whether no output would overwrite this input. If one would, it says so. */
bool nmt_deliver_spares(const struct nmt_settings *settings, const char *path);

/* From --debug-dir and --debuginfod, as nmt_deliver_load does. The snapshot must not be shared. */
void nmt_deliver_name(const struct nmt_settings *settings, struct nmt_snapshot *snapshot);
