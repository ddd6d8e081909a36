WORKLOAD_PROGRAMS += $(WORKLOADS)/embedded

$(WORKLOADS)/embedded: tests/workloads/embedded.c
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< $$(PKG_CONFIG_PATH= pkg-config --libs python3-embed)
