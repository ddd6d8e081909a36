/* How the groups of a program's censuses have changed, in bounded space. */
#pragma once

#include "census/census.h"

struct nmt_survey;

struct nmt_survey *nmt_survey_new(void);
void nmt_survey_free(struct nmt_survey *survey);

/* Remembers the census, and fills in its moments and each group's history. */
void nmt_survey_add(struct nmt_survey *survey, struct nmt_census *census, uint64_t trace_started);
