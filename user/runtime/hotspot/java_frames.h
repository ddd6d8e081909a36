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
#include "unwind/frames.h"

struct nmt_java_step {
    enum nmt_hotspot_code_kind kind;
    uint32_t original_ip_slot;
    struct nmt_unwind_rule rule; /* to leave the last of its frames */
    uint64_t blob;
    uint64_t compilation;
    unsigned count; /* 0 if it has no name */
    const struct nmt_frame *frames[];
};

/* How to learn what the kernel has counted for the process up to this moment. */
struct nmt_java_witness {
    struct nmt_traced_process (*ask)(void *data, pid_t pid);
    void *data;
    pid_t pid;
};

struct nmt_java_frames *nmt_java_frames_new(struct nmt_frames *frames, struct nmt_hotspot_vm *vm,
                                            const char *module_name,
                                            struct nmt_java_witness witness);
void nmt_java_frames_free(struct nmt_java_frames *java);

/* The JVM's probes have been live since `time`; 0 says that they are not. */
void nmt_java_frames_probed(struct nmt_java_frames *java, uint64_t time);

/* Call now and then. Without probes, it dates the unloading of classes more closely. */
void nmt_java_frames_poll(struct nmt_java_frames *java);

/* Call before unwinding an event. */
void nmt_java_frames_begin(struct nmt_java_frames *java, uint64_t time);

/* Whether the kernel's memo is dropped whenever a step could change. */
bool nmt_java_frames_are_repeatable(const struct nmt_java_frames *java);

/* Both results hold until the next call, and are NULL if it is too late to tell. */
const struct nmt_java_step *nmt_java_frames_at(struct nmt_java_frames *java, uint64_t ip,
                                               bool after_call);
const struct nmt_java_step *nmt_java_frames_interpreted(struct nmt_java_frames *java,
                                                        uint64_t method, uint64_t bytecode);

/* The JVM is about to free that nmethod, or with 0 any methods. */
void nmt_java_frames_forget(struct nmt_java_frames *java, uint64_t blob);
