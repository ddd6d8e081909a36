WORKLOAD_PROGRAMS += $(addprefix $(WORKLOADS)/,signals copies copies-jemalloc restless endings)

$(addprefix $(WORKLOADS)/,signals copies copies-jemalloc restless endings): \
	$(addprefix tests/workloads/,workload.h ticks.h text_copy.h) | $(WORKLOADS)

$(WORKLOADS)/copies-jemalloc: tests/workloads/copies.c
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< $(JEMALLOC) -lm
