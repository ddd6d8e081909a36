#include "diagnose/review.h"

void nmt_review_add(const struct nmt_review *review, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(review->findings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

struct nmt_label nmt_review_amount(const struct nmt_review *review, uint64_t bytes)
{
    struct nmt_label label = review->scale == NMT_OWN_UNITS
                                 ? nmt_size_label(bytes)
                                 : nmt_scaled_label(bytes, review->scale);

    if (review->scale == 1)
        g_strlcat(label.text, " bytes", sizeof(label.text));
    return label;
}

bool nmt_review_is_notable(const struct nmt_review *review, uint64_t resident, double least_percent)
{
    return resident >= MAX(NMT_MIN_NOTABLE_BYTES, review->scale) &&
           nmt_percent(resident, review->process->total.resident) >= least_percent;
}
