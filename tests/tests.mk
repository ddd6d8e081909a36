# Test programs. scripts/test builds and runs them.
WORKLOADS := $(BUILD)/workloads
WORKLOAD_FLAGS := -D_GNU_SOURCE -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -fno-unroll-loops \
	-pthread -Wall -Wextra -Werror
JEMALLOC := $(shell $(CC) -print-file-name=libjemalloc_pic.a)
JEMALLOC_NAMES := malloc calloc realloc free posix_memalign aligned_alloc memalign valloc \
	malloc_usable_size mallocx rallocx xallocx sallocx dallocx sdallocx nallocx mallctl
WORKLOAD_PROGRAMS := $(addprefix $(WORKLOADS)/,heap heap-static heap-musl heap-musl-static stacks \
	stacks-fp stacks-musl crowd maps growth growth-static life harm harm-interposed prefixed objects leaky-go \
	plugin-one.so plugin-two.so nested-pairs empty-probes write-proto)

# Workloads with rules of their own.
include $(wildcard tests/*/*.mk)

TEST_FLAGS := -Itests/unit -DBUILD_DIRECTORY='"$(BUILD)"'
SANITIZED_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(filter-out $(CLI_SOURCES),$(SOURCES)))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(wildcard tests/unit/*.c))
UNIT_SOURCES := $(wildcard tests/unit/*/*.c tests/unit/*/*/*.c)
UNIT_TESTS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)

.PHONY: workloads unit-tests bench soak allocators runtimes false-alarms tidy proto

workloads: $(WORKLOAD_PROGRAMS) $(BUILD)/threads/nmtrace
unit-tests: $(UNIT_TESTS) $(addprefix $(WORKLOADS)/,stacks prefixed census census-musl service)

bench: all workloads
	/usr/bin/python3 -B tests/bench/bench.py $(BENCH)

soak: all workloads
	NMT_TEST_ROUNDS=1000 /usr/bin/python3 -B -m pytest -n 2 tests/live/test_rounds.py
	NMT_TEST_EFFORT=5 /usr/bin/python3 -B -m pytest -n 2 tests/live -k "at_random_moments or many_attaches or threads_come_and_go"

allocators: all workloads
	scripts/fetch-allocators
	$(MAKE) $(WORKLOADS)/census-old $(WORKLOADS)/to-mimalloc.so
	NMT_TEST_OTHER_BUILDS=1 /usr/bin/python3 -B -m pytest -n 2 tests/live/test_heaps.py

runtimes: all workloads
	scripts/fetch-runtimes
	NMT_TEST_OTHER_BUILDS=1 /usr/bin/python3 -B -m pytest tests/live/test_python*.py tests/live/test_go*.py tests/live/test_node*.py
	NMT_TEST_OTHER_BUILDS=1 /usr/bin/python3 -B -m pytest -k "not go1." $(addprefix tests/incidents/test_,python.py go.py node.py)

false-alarms: all
	NMT_TEST_ROUNDS=20 /usr/bin/python3 -B -m pytest -s tests/live/test_false_alarms.py

proto: $(WORKLOADS)/write-proto
	$< >docs/snapshot.proto

# nmtrace under ThreadSanitizer, for the service's tests.
THREAD_CHECKED := $(CLI_SOURCES) $(LIBRARY_SOURCES) tests/tools/glib_for_tsan.c
WRAPPED := $(shell sed -n 's/^.*\bWRAP(\(g_[a-z_]*\)).*/\1/p' tests/tools/glib_for_tsan.c)

$(BUILD)/threads/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) -O1 -g1 -fsanitize=thread -MD -MP -c -o $@ $<

$(BUILD)/threads/nmtrace: $(THREAD_CHECKED:%.c=$(BUILD)/threads/%.o)
	$(CC) -fsanitize=thread -o $@ $^ $(LIBS) $(WRAPPED:%=-Wl,--wrap=%)

$(BUILD)/sanitized/tests/%.o: SOURCE_FLAGS += $(TEST_FLAGS)

$(BUILD)/sanitized/libnmtrace.a: $(SANITIZED_OBJECTS)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(UNIT_SUPPORT) $(BUILD)/sanitized/libnmtrace.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(LIBS) -lcmocka

$(WORKLOAD_PROGRAMS): tests/workloads/workload.h | $(WORKLOADS)

$(WORKLOADS):
	mkdir -p $@

$(WORKLOADS)/%: tests/workloads/%.c
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<

$(WORKLOADS)/%: tests/workloads/%.cpp
	$(CXX) -std=c++17 $(WORKLOAD_FLAGS) -o $@ $<

$(WORKLOADS)/%-static: tests/workloads/%.c
	$(CC) $(WORKLOAD_FLAGS) -static -o $@ $<

$(WORKLOADS)/%-fp: tests/workloads/%.c
	$(CC) $(WORKLOAD_FLAGS) -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -g0 -o $@ $<

$(WORKLOADS)/%-musl: tests/workloads/%.c
	musl-gcc $(WORKLOAD_FLAGS) -o $@ $<

$(WORKLOADS)/heap-musl-static: tests/workloads/heap.c
	musl-gcc $(WORKLOAD_FLAGS) -static -o $@ $<

$(WORKLOADS)/harm-interposed: tests/workloads/harm.c
	$(CC) $(WORKLOAD_FLAGS) -DINTERPOSE -fno-builtin-malloc -fno-inline-functions -o $@ $<

$(WORKLOADS)/plugin-%.so: tests/workloads/plugin.c
	$(CC) $(WORKLOAD_FLAGS) -DPLUGIN_FUNCTION=plugin_$*_keeps -shared -fPIC -o $@ $<

$(WORKLOADS)/prefixed: tests/workloads/prefixed.c
	objcopy $(foreach name,$(JEMALLOC_NAMES),--redefine-sym $(name)=je_$(name)) $(JEMALLOC) $@.a
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< $@.a -lm

$(WORKLOADS)/leaky-go: tests/workloads/leaky.go
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 go build -o $@ $<

$(WORKLOADS)/nested-pairs: tests/bench/nested_pairs.c
	$(CC) $(WORKLOAD_FLAGS) -Itests/workloads -o $@ $<

$(WORKLOADS)/empty-probes: tests/bench/empty_probes.c $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CFLAGS) -o $@ $(filter-out %.h,$^) $(LIBS)

$(WORKLOADS)/write-proto: tests/tools/write_proto.c $(BUILD)/user/snapshot/fields.o $(BUILD)/user/base/usage.o \
		$(BUILD)/user/base/charge.o
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CFLAGS) -o $@ $(filter-out %.h,$^) $(LIBS)

# clang-tidy, a file at a time, so that only what changed is checked again.
TIDIED := $(SOURCES) $(UNIT_SOURCES) $(wildcard user/base/static/*.c bpf/*.c tests/*/*.c tests/*/*.cpp)
# How far the analyser follows each function. Its own 225000 takes four times as long.
TIDY_NODES ?= 40000
TIDY_FLAGS = $(SOURCE_FLAGS) $(TEST_FLAGS) -Itests/workloads -DPLUGIN_FUNCTION=plugin_keeps

tidy: $(TIDIED:%=$(BUILD)/tidy/%.passed)

$(BUILD)/tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
$(BUILD)/tidy/%.cpp.passed: TIDY_FLAGS = -std=c++17

$(BUILD)/tidy/%.passed: % .clang-tidy $(wildcard bpf/*.h bpf/arch/*/*.h include/*.h include/*/*.h include/arch/*/*.h user/*/*.h user/*/*/*.h) | $(SKELETON)
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(TIDY_FLAGS) -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) >$@ 2>&1 || { cat $@; false; }
