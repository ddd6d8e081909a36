#include "runtime/go/section.h"

void nmt_go_figures_store(struct nmt_section_info *section, const struct nmt_go_figures *figures)
{
#define ROW(member) {#member, {.malloc.count = figures->member}},
    const struct nmt_group_info rows[] = {NMT_GO_EACH_FIGURE(ROW)};

    g_array_append_vals(nmt_section_add_table(section, NMT_GO_FIGURES), rows, G_N_ELEMENTS(rows));
}

static uint64_t figure_named(const GArray *rows, const char *name)
{
    for (guint i = 0; rows && i < rows->len; i++)
        if (g_str_equal(g_array_index(rows, struct nmt_group_info, i).name, name))
            return g_array_index(rows, struct nmt_group_info, i).usage.malloc.count;
    return 0;
}

bool nmt_go_figures_load(const struct nmt_process_info *process, struct nmt_go_figures *figures)
{
    const GArray *rows =
        nmt_section_table(nmt_process_section(process, NMT_GO_SECTION), NMT_GO_FIGURES);

#define LOADED(member) .member = figure_named(rows, #member),
    *figures = (struct nmt_go_figures){NMT_GO_EACH_FIGURE(LOADED)};
    return rows;
}
