# html.c embeds the page's sources, which the compiler's own list of prerequisites leaves out.
$(call objects_of,user/export/html): $(wildcard user/export/page/*)

.PHONY: page-tests

# The page's tests with long random walks, on more kinds of snapshot.
page-tests: all workloads
	NMT_TEST_EFFORT=5 /usr/bin/python3 -B -m pytest tests/live/test_page.py tests/live/test_page_*.py
