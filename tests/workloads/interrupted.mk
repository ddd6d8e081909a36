WORKLOAD_PROGRAMS += $(WORKLOADS)/interrupted $(WORKLOADS)/interrupted-fp
