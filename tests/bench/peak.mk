# The tracer and its tables, with and without the peak's sites.
WITHOUT_PEAK := $(BUILD)/without-peak
LIBRARY_WITHOUT_PEAK := $(WITHOUT_PEAK)/account.o \
	$(filter-out %/account/account.o,$(LIBRARY_SOURCES:%.c=$(BUILD)/%.o))

.PHONY: bench-peak-programs

bench: bench-peak-programs
bench-peak-programs: $(WITHOUT_PEAK)/nmtrace $(WITHOUT_PEAK)/account-pairs $(WORKLOADS)/account-pairs

$(WITHOUT_PEAK)/account.o: user/account/account.c tests/bench/without_peak.h $(BUILD)/user/account/account.o
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CFLAGS) -fstack-protector-strong -fPIC -fvisibility=hidden -include tests/bench/without_peak.h -c -o $@ $<

$(WITHOUT_PEAK)/nmtrace: $(CLI_SOURCES:%.c=$(BUILD)/%.o) $(LIBRARY_WITHOUT_PEAK)
	$(CC) $(CFLAGS) -o $@ $^ $(LIBS)

$(WITHOUT_PEAK)/account-pairs: tests/bench/account_pairs.c $(LIBRARY_WITHOUT_PEAK)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CFLAGS) -o $@ $^ $(LIBS)

$(WORKLOADS)/account-pairs: tests/bench/account_pairs.c $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o) | $(WORKLOADS)
	$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CFLAGS) -o $@ $^ $(LIBS)
