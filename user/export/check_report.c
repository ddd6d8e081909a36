#include "export/check_report.h"

#include <inttypes.h>

#include "diagnose/check.h"
#include "export/json_peak.h"
#include "export/text_rows.h"

#define SHOWN_PORTIONS 10
#define JSON_VERSION 1

static void put_portions(const struct nmt_text *text, const struct nmt_answer *answer)
{
    const GPtrArray *portions = answer->breakdown->portions;
    uint64_t rest = 0;
    guint others = 0;

    for (guint i = 0; i < portions->len; i++) {
        const struct nmt_portion *portion = portions->pdata[i];
        int64_t change = nmt_amounts_change(portion->amounts);
        uint64_t count = portion->amounts[NMT_NEW].count;

        if (change <= 0)
            break;
        if (i >= SHOWN_PORTIONS) {
            rest += (uint64_t)change;
            others++;
            continue;
        }
        g_autofree char *size =
            g_strconcat(answer->compares ? "+" : "", nmt_size_label((uint64_t)change).text, NULL);
        fprintf(text->stream, "%20s  ", size);
        nmt_text_untrusted(text, portion->label);
        if (count && !answer->compares)
            fprintf(text->stream, ", in %" PRIu64 " block%s", count, count == 1 ? "" : "s");
        fputc('\n', text->stream);
    }
    if (others)
        fprintf(text->stream, "%20s  and %u more, which --format json lists\n",
                nmt_size_label(rest).text, others);
}

void nmt_text_check(FILE *stream, const void *data)
{
    static const char *const marks[] = {"ok", "FAILED", "UNKNOWN"};
    const struct nmt_check *check = data;
    struct nmt_text text = {.stream = stream, .scale = 1};

    for (guint i = 0; i < check->answers->len; i++) {
        const struct nmt_answer *answer = &g_array_index(check->answers, struct nmt_answer, i);

        fprintf(stream, "%-8s", marks[answer->outcome]);
        nmt_text_untrusted(&text, answer->text);
        if (answer->breakdown && answer->breakdown->spared[NMT_NEW])
            fprintf(stream, " Another %s is ignored.",
                    nmt_size_label(answer->breakdown->spared[NMT_NEW]).text);
        fputc('\n', stream);
        if (answer->breakdown && answer->outcome == NMT_OUTCOME_FAILED)
            put_portions(&text, answer);
    }
    for (guint i = 0; i < check->notes->len; i++)
        nmt_text_warning(&text, check->notes->pdata[i]);
}

static json_t *members_of(const struct nmt_answer *answer)
{
    const struct nmt_breakdown *breakdown = answer->breakdown;
    json_t *object = json_pack("{ss ss ss}", "name", answer->name, "outcome",
                               nmt_outcome_names[answer->outcome], "text", answer->text);

    if (breakdown)
        json_object_update_new(
            object,
            json_pack("{sI so? sI sI so}", "bytes", breakdown->totals[NMT_NEW].bytes, "old_bytes",
                      answer->compares ? json_integer((json_int_t)breakdown->totals[NMT_OLD].bytes)
                                       : NULL,
                      "limit", answer->limit, "ignored", breakdown->spared[NMT_NEW], "causes",
                      nmt_json_portions(breakdown, answer->compares, false)));
    return object;
}

void nmt_json_check(FILE *stream, const void *data)
{
    const struct nmt_check *check = data;
    json_t *answers = json_array();

    for (guint i = 0; i < check->answers->len; i++)
        json_array_append_new(answers,
                              members_of(&g_array_index(check->answers, struct nmt_answer, i)));
    fputc('{', stream);
    nmt_json_members(
        stream,
        json_pack("{ss si ss so so}", "format", "nmtrace-check", "version", JSON_VERSION, "outcome",
                  nmt_outcome_names[check->outcome], "checks", answers, "warnings",
                  nmt_json_strings((const char *const *)check->notes->pdata, check->notes->len)));
    fputs("}\n", stream);
}
