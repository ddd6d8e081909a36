/* The result of `check`. Both take a struct nmt_check. */
#pragma once

#include "base/output.h"

nmt_output_writer nmt_text_check, nmt_json_check;
