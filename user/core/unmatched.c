#include "core/unmatched.h"

#define MAX_LISTED 10

void nmt_unmatched_warn(const struct nmt_process *process, struct nmt_process_info *info,
                        uint64_t now)
{
    const struct nmt_rulebook *book = process->context->rulebook;
    const GArray *rules = book->sets[NMT_USER_RULES].rules;
    unsigned count = 0;

    /* One of many that exits is frozen at once, while the others may yet match. */
    if (process->exited_at && process->quiet)
        return;
    for (guint i = 0; i < rules->len; i++) {
        const struct nmt_rule *rule = &g_array_index(rules, struct nmt_rule, i);

        if (!book->has_matched[i] && ++count <= MAX_LISTED)
            nmt_process_info_warn(info, "%s:%u: '%s = %s' matched nothing in %.1f s of tracing",
                                  rule->file, rule->line, nmt_rule_key_names[rule->key], rule->glob,
                                  nmt_context_elapsed(process->context, now));
    }
    if (count > MAX_LISTED)
        nmt_process_info_warn(info, "%s: %u more of its patterns matched nothing",
                              g_array_index(rules, struct nmt_rule, 0).file, count - MAX_LISTED);
}
