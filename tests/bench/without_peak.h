/* Forced into account.c, this gives a tracer that marks no moment: the peak's cost is the rest. */
#pragma once

#include "account/marks.h"

#define nmt_marks_are_due(marks, now) false
#define nmt_marks_are_unsaved(marks, site) false
#define nmt_marks_set(marks, mark, now) (void)0
