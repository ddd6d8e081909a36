# html.c embeds the page's sources, which the compiler's own list of prerequisites leaves out.
$(call objects_of,user/export/html): $(wildcard user/export/page/*)
