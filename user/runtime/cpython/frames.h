/* Python frames: named by what BPF has sent of their code, in the place of the interpreter's. */
#pragma once

#include "runtime/cpython/layout.h"
#include "unwind/interleave.h"

#define NMT_PYTHON_MODULE "[python]"

struct nmt_python_frames;

struct nmt_python_frames *nmt_python_frames_new(struct nmt_frames *frames,
                                                const struct nmt_python_layout *layout);
/* It is freed through this. */
struct nmt_interleaver *nmt_python_frames_interleaver(struct nmt_python_frames *python);

/* Takes an NMT_EVENT_CODE. */
void nmt_python_frames_learn(struct nmt_python_frames *python, const struct nmt_event *event,
                             size_t size);

/* How often it has dropped all code to bound its memory. BPF must then describe it again. */
unsigned nmt_python_frames_resets(const struct nmt_python_frames *python);

/* Whether any frame was left an address. */
bool nmt_python_frames_lack_names(const struct nmt_python_frames *python);
