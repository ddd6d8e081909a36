/* The runtimes. Each has a folder here, which defines nmt_NAME_runtime (core/runtime.h). */
#pragma once

#define NMT_EACH_RUNTIME(X) X(hotspot) X(cpython) X(go) X(v8) X(perfmap)
