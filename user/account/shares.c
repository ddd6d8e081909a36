#include "account/shares.h"

static void clear_share(void *share)
{
    g_clear_pointer(&((struct nmt_share *)share)->spans, g_array_unref);
}

GArray *nmt_shares_new(void)
{
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(struct nmt_share));

    g_array_set_clear_func(shares, clear_share);
    return shares;
}

static const struct nmt_share *main_share(const GArray *shares)
{
    for (guint i = shares ? shares->len : 0; i-- > 0;)
        if (g_array_index(shares, struct nmt_share, i).spans)
            return &g_array_index(shares, struct nmt_share, i);
    return NULL;
}

static GArray *gather(const GArray *shares, const struct nmt_share *left_out)
{
    GArray *all = nmt_spans_new();

    for (guint i = 0; shares && i < shares->len; i++) {
        const GArray *spans = g_array_index(shares, struct nmt_share, i).spans;

        if (spans && (!left_out || spans != left_out->spans))
            g_array_append_vals(all, spans->data, spans->len);
    }
    nmt_spans_seal(all);
    return all;
}

GArray *nmt_shares_spans(const GArray *shares)
{
    return gather(shares, NULL);
}

GArray *nmt_shares_side_spans(const GArray *shares)
{
    return gather(shares, main_share(shares));
}

uint64_t nmt_shares_unplaced(const GArray *shares)
{
    uint64_t bytes = 0;

    for (guint i = 0; shares && i < shares->len; i++)
        bytes += g_array_index(shares, struct nmt_share, i).bytes;
    return bytes;
}

uint16_t nmt_shares_category_at(const GArray *shares, uint64_t address)
{
    for (guint i = 0; shares && i < shares->len; i++) {
        const GArray *spans = g_array_index(shares, struct nmt_share, i).spans;

        if (spans && nmt_ranges_find(spans, address))
            return main_share(shares)->category;
    }
    return 0;
}
