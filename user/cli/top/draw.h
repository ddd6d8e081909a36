/* Drawing `top` with curses, at any size of the terminal. */
#pragma once

#include "cli/top/table.h"

/* A text that covers the table until the next key. */
enum nmt_top_sheet {
    NMT_TOP_NO_SHEET,
    NMT_TOP_HELP,
    NMT_TOP_WARNINGS
};

struct nmt_top_display {
    enum nmt_top_sheet sheet;
    bool in_bytes;
    const char *prompt; /* while a line is being typed */
    GString *typed;
    char *message; /* shown until the next key */
    int page_rows; /* set by drawing */
};

void nmt_top_draw_init(void);
/* Scrolls the table as far as its cursor needs. */
void nmt_top_draw(struct nmt_top_table *table, struct nmt_top_display *display);
