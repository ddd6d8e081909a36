#include "export/jfr_types.h"

#include <stddef.h>

// clang-format off
#define FIELDS(...) (const struct nmt_jfr_field[]){__VA_ARGS__, {0}}
#define PLAIN(name, label, type) {name, label, type, NMT_JFR_INLINE, 0}
#define POOLED(name, label, type) {name, label, type, NMT_JFR_POOLED, 0}
#define MEANT(name, label, meaning) {name, label, NMT_JFR_LONG, NMT_JFR_INLINE, meaning}
// clang-format on
#define BYTES(name, label) MEANT(name, label, NMT_JFR_DATA_AMOUNT)
#define COUNT(name, label) PLAIN(name, label, NMT_JFR_LONG)
#define START_TIME MEANT("startTime", "Start Time", NMT_JFR_TIMESTAMP)
#define DURATION MEANT("duration", "Duration", NMT_JFR_TIMESPAN)
#define RESERVED BYTES("reserved", "Reserved Memory")
#define COMMITTED BYTES("committed", "Committed Memory")
#define PID COUNT("pid", "Process Id")

static const struct nmt_jfr_field one_text[] = {PLAIN("value", NULL, NMT_JFR_STRING), {0}};

static const struct nmt_jfr_field timed[] = {START_TIME,
                                             DURATION,
                                             POOLED("eventThread", "Event Thread", NMT_JFR_THREAD),
                                             POOLED("stackTrace", "Stack Trace", NMT_JFR_STACK),
                                             POOLED("call", "Call", NMT_JFR_SYMBOL),
                                             POOLED("type", "Memory Type", NMT_JFR_MEMORY_TYPE),
                                             MEANT("address", "Address", NMT_JFR_ADDRESS),
                                             BYTES("size", "Size"),
                                             PID,
                                             {0}};

/* Readers know the JDK's types, and their fields, by name. */
const struct nmt_jfr_declaration nmt_jfr_types[] = {
    [NMT_JFR_BOOLEAN] = {"boolean"},
    [NMT_JFR_INT] = {"int"},
    [NMT_JFR_LONG] = {"long"},
    [NMT_JFR_STRING] = {"java.lang.String"},

    [NMT_JFR_LABEL] = {"jdk.jfr.Label", one_text},
    [NMT_JFR_CATEGORY] = {"jdk.jfr.Category",
                          FIELDS({"value", NULL, NMT_JFR_STRING, NMT_JFR_ARRAY, 0})},
    [NMT_JFR_CONTENT_TYPE] = {"jdk.jfr.ContentType"},
    [NMT_JFR_TIMESTAMP] = {"jdk.jfr.Timestamp", one_text, .unit = "TICKS"},
    [NMT_JFR_TIMESPAN] = {"jdk.jfr.Timespan", one_text, .unit = "TICKS"},
    [NMT_JFR_DATA_AMOUNT] = {"jdk.jfr.DataAmount", one_text, .unit = "BYTES"},
    [NMT_JFR_ADDRESS] = {"jdk.jfr.MemoryAddress"},

    [NMT_JFR_SYMBOL] = {"jdk.types.Symbol", FIELDS(PLAIN("string", NULL, NMT_JFR_STRING)),
                        .is_simple = true},
    [NMT_JFR_MEMORY_TYPE] = {"jdk.types.NMTType", FIELDS(PLAIN("name", NULL, NMT_JFR_STRING)),
                             .is_simple = true},
    [NMT_JFR_FRAME_TYPE] = {"jdk.types.FrameType",
                            FIELDS(PLAIN("description", NULL, NMT_JFR_STRING)), .is_simple = true},
    [NMT_JFR_THREAD] = {"java.lang.Thread",
                        FIELDS(PLAIN("osName", NULL, NMT_JFR_STRING), COUNT("osThreadId", NULL),
                               PLAIN("javaName", NULL, NMT_JFR_STRING),
                               COUNT("javaThreadId", NULL))},
    [NMT_JFR_CLASS] = {"java.lang.Class", FIELDS(POOLED("name", NULL, NMT_JFR_SYMBOL))},
    [NMT_JFR_METHOD] = {"jdk.types.Method", FIELDS(POOLED("type", NULL, NMT_JFR_CLASS),
                                                   POOLED("name", NULL, NMT_JFR_SYMBOL),
                                                   POOLED("descriptor", NULL, NMT_JFR_SYMBOL))},
    [NMT_JFR_FRAME] = {"jdk.types.StackFrame", FIELDS(POOLED("method", NULL, NMT_JFR_METHOD),
                                                      PLAIN("lineNumber", NULL, NMT_JFR_INT),
                                                      POOLED("type", NULL, NMT_JFR_FRAME_TYPE))},
    [NMT_JFR_STACK] = {"jdk.types.StackTrace",
                       FIELDS(PLAIN("truncated", NULL, NMT_JFR_BOOLEAN),
                              {"frames", NULL, NMT_JFR_FRAME, NMT_JFR_ARRAY, 0})},

    [NMT_JFR_USAGE] = {"jdk.NativeMemoryUsage",
                       FIELDS(START_TIME, POOLED("type", "Memory Type", NMT_JFR_MEMORY_TYPE),
                              RESERVED, COMMITTED),
                       "Native Memory Usage Per Type"},
    [NMT_JFR_USAGE_TOTAL] = {"jdk.NativeMemoryUsageTotal", FIELDS(START_TIME, RESERVED, COMMITTED),
                             "Total Native Memory Usage"},
    [NMT_JFR_PROCESS] = {"nmtrace.Process",
                         FIELDS(START_TIME, PID, PLAIN("exact", "Exact", NMT_JFR_BOOLEAN),
                                PLAIN("exited", "Exited", NMT_JFR_BOOLEAN),
                                PLAIN("level", "Level", NMT_JFR_STRING),
                                PLAIN("name", "Name", NMT_JFR_STRING),
                                PLAIN("commandLine", "Command Line", NMT_JFR_STRING)),
                         "Traced Process"},
    [NMT_JFR_WARNING] = {"nmtrace.Warning",
                         FIELDS(START_TIME, PID, PLAIN("message", "Message", NMT_JFR_STRING)),
                         "Warning"},
    [NMT_JFR_INTERVAL] = {"nmtrace.Interval",
                          FIELDS(
                              START_TIME, DURATION, PID, RESERVED, COMMITTED,
                              BYTES("resident", "Resident Memory"), BYTES("malloc", "Live Malloc"),
                              COUNT("blocks", "Live Blocks"), BYTES("mallocPeak", "Peak Malloc"),
                              COUNT("allocations", "Allocations"), BYTES("allocated", "Allocated")),
                          "Process Memory Interval"},
    [NMT_JFR_TIMED + NMT_TIMED_STALL] = {"nmtrace.AllocationStall", timed, "Allocation Stall"},
    [NMT_JFR_TIMED + NMT_TIMED_COMMIT] = {"nmtrace.Commit", timed, "Memory Commit"},
    [NMT_JFR_TIMED + NMT_TIMED_UNCOMMIT] = {"nmtrace.Uncommit", timed, "Memory Uncommit"},
    [NMT_JFR_TIMED + NMT_TIMED_RELEASE] = {"nmtrace.Release", timed, "Memory Release"}};

_Static_assert(NMT_TIMED_KIND_COUNT == NMT_TIMED_RELEASE + 1, "each timed kind needs a type");
