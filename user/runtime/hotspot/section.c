#include "runtime/hotspot/section.h"

guint nmt_jvm_rows(const struct nmt_process_info *process, const char *table,
                   const struct nmt_group_info **rows)
{
    const GArray *found = nmt_section_table(nmt_process_section(process, NMT_JVM_SECTION), table);

    *rows = found ? (const void *)found->data : NULL;
    return found ? found->len : 0;
}

struct nmt_usage nmt_jvm_sum(const struct nmt_process_info *process, const char *table)
{
    const struct nmt_group_info *rows;
    struct nmt_usage sum = {0};

    for (guint i = 0, count = nmt_jvm_rows(process, table, &rows); i < count; i++)
        nmt_usage_add(&sum, &rows[i].usage, +1);
    return sum;
}
