SONAME := libnmtrace.so.1
VERSION_SCRIPT := user/api/libnmtrace.map

all: $(BUILD)/libnmtrace.so

# GLib's threads outlive a call by a moment, so the library is never unmapped.
$(BUILD)/$(SONAME): $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o) $(VERSION_SCRIPT)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o,$^) -Wl,--as-needed $(LIBS) \
		-Wl,-soname,$(SONAME),--version-script,$(VERSION_SCRIPT),--no-undefined,-z,nodelete

$(BUILD)/libnmtrace.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# The library cannot link objects that were compiled with other flags.
$(LIBRARY_SOURCES:%.c=$(BUILD)/%.o): Makefile
