CENSUS_BUILDS := static musl musl-static jemalloc tcmalloc
WORKLOAD_PROGRAMS += $(addprefix $(WORKLOADS)/,census $(CENSUS_BUILDS:%=census-%) service service-stripped plain-read)

$(WORKLOADS)/census-musl-static: tests/workloads/census.c
	musl-gcc $(WORKLOAD_FLAGS) -static -s -o $@ $<

# These two have their allocator linked in, and no symbols.
$(WORKLOADS)/census-jemalloc: tests/workloads/census.c
	$(CC) $(WORKLOAD_FLAGS) -s -o $@ $< $(JEMALLOC) -lm

$(WORKLOADS)/census-tcmalloc: tests/workloads/census.c
	$(CC) $(WORKLOAD_FLAGS) -s -o $@ $< -u MallocExtension_GetNumericProperty -l:libtcmalloc_minimal.a -lstdc++ -lm

$(WORKLOADS)/service-stripped: $(WORKLOADS)/service
	strip -o $@ $<

$(WORKLOADS)/plain-read: tests/bench/plain_read.c
	$(CC) $(WORKLOAD_FLAGS) -Itests/workloads -o $@ $<

# Against the oldest glibc of scripts/fetch-allocators, so that it runs on all of them.
OLD_SYSROOT = $(wildcard $(BUILD)/allocators/conda-sysroot_linux-64-2.28/*-conda-linux-gnu/sysroot)

$(WORKLOADS)/census-old: tests/workloads/census.c
	$(CC) $(WORKLOAD_FLAGS) $(if $(OLD_SYSROOT),--sysroot $(OLD_SYSROOT) -B $(OLD_SYSROOT)/usr/lib64 \
		-L $(OLD_SYSROOT)/usr/lib64) -o $@ $<

$(WORKLOADS)/to-mimalloc.so: tests/workloads/to_mimalloc.c
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<
