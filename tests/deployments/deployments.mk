.PHONY: deployments

deployments: all image workloads $(WORKLOADS)/staged-static
	/usr/bin/python3 -B -m pytest -rP -n 2 tests/deployments
	scripts/vmtest -rP tests/guest/test_image.py

$(WORKLOADS)/staged-static: tests/incidents/staged.cpp tests/incidents/forever.h | $(WORKLOADS)
	$(CXX) -std=c++17 $(WORKLOAD_FLAGS) -fno-builtin -static -o $@ $<
