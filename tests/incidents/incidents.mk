WORKLOAD_PROGRAMS += $(WORKLOADS)/staged $(WORKLOADS)/libraries

$(WORKLOADS)/staged: tests/incidents/staged.cpp tests/incidents/forever.h
	$(CXX) -std=c++17 $(WORKLOAD_FLAGS) -fno-builtin -o $@ $<

$(WORKLOADS)/libraries: tests/incidents/libraries.c tests/incidents/forever.h
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< -lsqlite3 -lssl -lcrypto

$(WORKLOADS)/store: tests/incidents/store.rs | $(WORKLOADS)
	rustc --edition 2021 -O -g -D warnings -o $@ $<

.PHONY: incidents

incidents: all workloads
	scripts/setup incidents
	$(MAKE) $(WORKLOADS)/store
	/usr/bin/python3 -B -m pytest tests/incidents $(INCIDENTS)
