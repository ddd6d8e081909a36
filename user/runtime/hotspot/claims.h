/* Giving a JVM's regions the categories that its own structures say they have. */
#pragma once

#include "runtime/hotspot/jvm.h"

/* Call before a mapping event. It acts only while the JVM starts, so that peaks are right too. */
void nmt_jvm_spaces_follow_start(struct nmt_process *process, uint64_t event_time);

/* Call once the regions agree with `reading`. Leaves each heap page in that only once. */
void nmt_jvm_spaces_place(struct nmt_process *process, struct nmt_reading *reading);
