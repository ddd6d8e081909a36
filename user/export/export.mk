PPROF_CODE := $(BUILD)/generated/pprof.pb-c

$(PPROF_CODE).c $(PPROF_CODE).h &: user/export/pprof.proto
	@mkdir -p $(@D)
	protoc --proto_path=$(<D) --c_out=$(@D) $<

$(foreach source,$(wildcard user/export/pprof*.c),$(call objects_of,$(source:.c=)) \
	$(BUILD)/tidy/$(source).passed): $(PPROF_CODE).h

# The input of tests/bench/exports.py.
$(BUILD)/exports-snapshot: $(BUILD)/tests/bench/exports_snapshot.o $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
