#include "diagnose/adviser.h"

const struct nmt_adviser *nmt_adviser_at(const struct nmt_process_info *process, guint section)
{
    static const struct nmt_adviser none;
    const struct nmt_adviser *adviser =
        nmt_adviser_of(g_array_index(process->sections, struct nmt_section_info, section).runtime);

    return adviser ? adviser : &none;
}

struct nmt_watch_summary nmt_advisers_summarise(const struct nmt_process_info *process)
{
    struct nmt_watch_summary summary = {0};

    for (guint i = 0; !summary.grounds && i < process->sections->len; i++) {
        const struct nmt_adviser *adviser = nmt_adviser_at(process, i);

        if (adviser->summarise)
            summary = adviser->summarise(process);
    }
    return summary;
}
