BUILD ?= build
ARCH := x86_64
CLANG ?= clang
BPFTOOL ?= $(shell scripts/find-bpftool)
CFLAGS ?= -O2 -g
BPF_FRAME_LIMIT := 48

PACKAGES := glib-2.0 libbpf libelf libdw zlib liblzma libzstd capstone jansson libevent libevent_pthreads ncursesw libprotobuf-c
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
# Debian 12's, so that a later GLib neither offers more nor warns of what it has deprecated since.
GLIB_API := -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE $(GLIB_API) -Iuser -Iinclude -Iinclude/arch/$(ARCH) -isystem $(BUILD)/generated \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
BPF_FLAGS := -target bpf -mcpu=v3 -D__TARGET_ARCH_x86 -Iinclude -Iinclude/arch/$(ARCH) -Ibpf/arch/$(ARCH) -Ivmlinux/$(ARCH) \
	-idirafter $(shell pkg-config --variable=includedir libbpf) -Wall -Wextra -Werror -Wno-unused-parameter
LIBS := $(shell pkg-config --libs $(PACKAGES)) -liberty -lm -pthread
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SOURCES := $(wildcard user/*/*.c user/arch/$(ARCH)/*.c) $(filter-out user/arch/% user/base/static/%,$(wildcard user/*/*/*.c))
CLI_SOURCES := $(filter user/cli/%,$(SOURCES))
# Only the unit tests have a use for the scripted source.
LIBRARY_SOURCES := $(filter-out user/cli/% user/source/scripted/%,$(SOURCES))
SKELETON := $(BUILD)/generated/nmtrace.skel.h $(BUILD)/generated/threads.skel.h
# Each build of one source file.
objects_of = $(foreach kind,/ /sanitized/ /threads/,$(BUILD)$(kind)$(1).o)

.DELETE_ON_ERROR:
.PRECIOUS: $(BUILD)/sanitized/%.o
.PHONY: all clean

all: $(BUILD)/nmtrace

# Folders with generated or embedded parts bring their own rules.
include $(wildcard user/*/*.mk user/*/*/*.mk scripts/*.mk)

$(BUILD)/nmtrace: $(CLI_SOURCES:%.c=$(BUILD)/%.o) $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CFLAGS) -fstack-protector-strong -fPIC -fvisibility=hidden -MD -MP -c -o $@ $<

$(BUILD)/sanitized/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) -O1 -g $(SANITIZE) -MD -MP -c -o $@ $<

$(call objects_of,user/classify/builtin): user/classify/builtin.rules user/classify/own_code.rules

# An object with a frame over the limit is deleted here, so that it can never be loaded.
$(BUILD)/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.[ch] include/*.h $(addsuffix /$(ARCH)/*.h,bpf/arch include/arch vmlinux))
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -O2 -g -Wframe-larger-than=$(BPF_FRAME_LIMIT) -c -o $@ $<
	scripts/check-bpf-frames $@ $(BPF_FRAME_LIMIT)
	llvm-strip -g $@

$(SKELETON): $(BUILD)/generated/%.skel.h: $(BUILD)/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name $*_bpf > $@

clean:
	rm -rf $(BUILD)

-include tests/tests.mk
-include $(shell find $(BUILD) -name allocators -prune -o -name '*.d' -print 2>/dev/null)
