WORKLOAD_PROGRAMS += $(WORKLOADS)/unnamed $(WORKLOADS)/unnamed-rebuilt

$(WORKLOADS)/unnamed: WORKLOAD_FLAGS += -Wl,--build-id,--export-dynamic-symbol=touch_pages

$(WORKLOADS)/unnamed-rebuilt: tests/workloads/unnamed.c
	$(CC) $(WORKLOAD_FLAGS) -O1 -Wl,--build-id -o $@ $<

unit-tests: $(WORKLOADS)/unnamed
