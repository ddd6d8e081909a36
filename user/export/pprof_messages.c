/* Compiles what protoc-c makes of pprof.proto, under the same rules as every other source. */
#include <pprof.pb-c.c> // NOLINT(bugprone-suspicious-include)
