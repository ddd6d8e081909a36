# html.c embeds the page's sources, which the compiler's own list of prerequisites leaves out.
$(BUILD)/user/export/html.o $(BUILD)/sanitized/user/export/html.o: $(wildcard user/export/page/*)
