# The guests have no Go. Other programs are built by the tests, with each release: see gos.py.
WORKLOAD_PROGRAMS += $(WORKLOADS)/callers-go $(WORKLOADS)/go-host

$(WORKLOADS)/callers-go: tests/workloads/callers.go
	GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=1 go build -ldflags='-s -w' -o $@ $<

unit-tests: $(WORKLOADS)/leaky-go

$(WORKLOADS)/go-host: tests/workloads/go_host.c
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<
