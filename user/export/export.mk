PPROF_CODE := $(BUILD)/generated/pprof.pb-c

$(PPROF_CODE).c $(PPROF_CODE).h &: user/export/pprof.proto
	@mkdir -p $(@D)
	protoc --proto_path=$(<D) --c_out=$(@D) $<

$(foreach source,$(wildcard user/export/pprof*.c),$(call objects_of,$(source:.c=)) \
	$(BUILD)/tidy/$(source).passed): $(PPROF_CODE).h

# Makes large snapshots, for the benchmarks and the page's tests.
workloads: $(BUILD)/exports-snapshot
$(BUILD)/exports-snapshot: $(BUILD)/tests/bench/exports_snapshot.o $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
