/*
 * Giving a census's blocks their sites. The few that a trace has seen speak for the others of their
 * shape: the same holder, type and size class. docs/causes.md says which samples are believed.
 */
#pragma once

#include "core/samples.h"

/* Sets the sites of each group, with the account's ids in `site_ref`. The census needs its blocks.
 */
void nmt_attribute(struct nmt_census *census, const struct nmt_evidence *evidence);
