.PHONY: cgroups

cgroups:
	scripts/setup incidents
	scripts/vmtest -rP tests/guest/test_cgroups.py
