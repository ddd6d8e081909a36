STATIC := $(BUILD)/static
STATIC_LIBS = -static-pie $(shell pkg-config --static --libs $(PACKAGES)) $(STATIC)/elfutils_trees.a -liberty -lm -pthread
PROGRAM_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o) $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)
TERMINALS := xterm xterm-256color screen screen-256color tmux tmux-256color linux vt100

.PHONY: static image

static: $(STATIC)/nmtrace
image: $(STATIC)/nmtrace-image.tar

$(STATIC)/elfutils_trees.a: $(BUILD)/user/base/static/elfutils_trees.o
	@mkdir -p $(@D)
	$(AR) rcs $@ $<

# The notices go into the file, so a trial link finds out first which libraries it has.
$(STATIC)/NOTICES: $(PROGRAM_OBJECTS) $(STATIC)/elfutils_trees.a scripts/make-notices
	scripts/link-static $(CC) -o /dev/null $(PROGRAM_OBJECTS) $(STATIC_LIBS) -Wl,-s,--trace >$(STATIC)/inputs
	grep -v '^$(BUILD)/' $(STATIC)/inputs | scripts/make-notices >$@

$(STATIC)/terminals: user/base/static/static.mk
	@mkdir -p $(@D)
	set -e; for name in $(TERMINALS); do printf '\n%s ' $$name; infocmp -x -0 -q -Q2 $$name; done >$@

$(BUILD)/user/base/static/linkage.o: $(STATIC)/NOTICES $(STATIC)/terminals
$(BUILD)/user/base/static/linkage.o: private SOURCE_FLAGS += -Wa,-I$(STATIC)

$(STATIC)/nmtrace: $(PROGRAM_OBJECTS:%/base/linkage.o=%/base/static/linkage.o)
	scripts/link-static $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(STATIC_LIBS) \
		-Wl,--strip-debug,-z,now,--wrap=__libc_dlopen_mode

$(STATIC)/nmtrace-image.tar: $(STATIC)/nmtrace scripts/make-image
	VERSION='$(VERSION)' scripts/make-image $(STATIC) $@
