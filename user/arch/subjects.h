/* Two empty functions to time probes on. The kernel emulates, or steps, their first instruction. */
#pragma once

void nmt_emulated_subject(void);
void nmt_stepped_subject(void);
