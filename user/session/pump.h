/* Moving events and the results of jobs into the tables. */
#pragma once

#include "session/state.h"

/* Takes in all that has happened so far, although some of it may then wait for jobs. */
void nmt_pump_drain(struct nmt_tracer *tracer);
/* The same for all that is left, once the events have been stopped. */
void nmt_pump_drain_last(struct nmt_tracer *tracer);

/* Returns by then, or when there are events or results, or `fd` is readable. */
void nmt_pump_wait(struct nmt_tracer *tracer, int fd, int milliseconds);
/* For a caller that waits for a job: a short wait, a drain, and a look at the deadlines. */
void nmt_pump_turn(struct nmt_tracer *tracer);

/* Drains, and goes on until the tables have all of that, or its jobs have expired. */
void nmt_pump_settle(struct nmt_tracer *tracer);

/* In between, events go to memory and not to the tables, so that long work loses none. */
void nmt_pump_pause(struct nmt_tracer *tracer);
void nmt_pump_resume(struct nmt_tracer *tracer);
/* While paused: waits until each process that has exited has its tables among the exits. */
void nmt_pump_finish_exits(struct nmt_tracer *tracer);
