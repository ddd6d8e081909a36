/*
 * The Java frames at an address in HotSpot's code cache. A frame is a method and a bytecode index,
 * so a call path is one stack whether it is interpreted, compiled or inlined.
 *
 * The JVM's memory is read a moment after the event, when it may hold other code. So what is read
 * counts only if nothing has been freed since, and is kept only until something is.
 */
#pragma once

#include <sys/types.h>

#include "runtime/hotspot/code.h"
#include "unwind/memo.h"

struct nmt_java_frames;

/* `memo` tells what the kernel has counted for the process, and may be NULL. */
struct nmt_java_frames *nmt_java_frames_new(struct nmt_frames *frames, struct nmt_hotspot_vm *vm,
                                            const char *module_name, const struct nmt_memo *memo,
                                            pid_t pid);
/* Freeing that frees `java`. */
struct nmt_stepper *nmt_java_frames_stepper(struct nmt_java_frames *java);

/* The JVM's probes have been live since `time`; 0 says that they are not. */
void nmt_java_frames_probed(struct nmt_java_frames *java, uint64_t time);

/* Call now and then. Without probes, it dates the unloading of classes more closely. */
void nmt_java_frames_poll(struct nmt_java_frames *java);

/* The JVM is about to free that nmethod, or with 0 any methods. */
void nmt_java_frames_forget(struct nmt_java_frames *java, uint64_t blob);
