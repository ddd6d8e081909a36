WORKLOAD_PROGRAMS += $(addprefix $(WORKLOADS)/,text-mover.so moved-text moved-text-joined)
MOVED_TEXT_FLAGS = $(WORKLOAD_FLAGS) $(WORKLOADS)/text-mover.so -Wl,-rpath,'$$ORIGIN'

$(WORKLOADS)/text-mover.so: tests/workloads/moved_text.c
	$(CC) $(WORKLOAD_FLAGS) -DMOVER -shared -fPIC -Wl,-soname,text-mover.so -o $@ $<

$(WORKLOADS)/moved-text: tests/workloads/moved_text.c $(WORKLOADS)/text-mover.so
	$(CC) -o $@ $< $(MOVED_TEXT_FLAGS)

# Headers and code in one segment at a fixed address, as older linkers lay them out.
$(WORKLOADS)/moved-text-joined: tests/workloads/moved_text.c $(WORKLOADS)/text-mover.so
	$(CC) -no-pie -Wl,-z,noseparate-code -o $@ $< $(MOVED_TEXT_FLAGS)
