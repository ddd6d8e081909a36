#include "diagnose/adviser.h"

#include "runtime/hotspot/section.h"

/* A Java method that is not the JDK's own, nor a stub. */
static bool is_application_method(const struct nmt_process_info *process,
                                  const struct nmt_frame_info *frame)
{
    static const char *const platform[] = {"java.", "javax.", "jdk.", "sun.", "com.sun.", "<"};
    const struct nmt_module_info *module = nmt_process_module(process, frame->module_ref);

    if (!frame->function || !module || !g_str_equal(module->name, NMT_JAVA_MODULE))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(platform); i++)
        if (g_str_has_prefix(frame->function, platform[i]))
            return false;
    return true;
}

/* The calls that reserved a JVM's space at its start say nothing of why it fills. */
static const char *name_site(const struct nmt_site_info *site)
{
    return site->kind == NMT_SITE_MMAP && site->origin == NMT_ORIGIN_RUNTIME ? "a space of the JVM"
                                                                             : NULL;
}

static void find_outside_nmt(const struct nmt_review *review)
{
    uint64_t outside = nmt_jvm_sum(review->process, NMT_JVM_OUTSIDE_NMT).resident;
    const struct nmt_group_info *parts;

    if (nmt_review_is_notable(review, outside, 25) &&
        nmt_jvm_rows(review->process, NMT_JVM_OUTSIDE_NMT, &parts))
        nmt_review_add(
            review,
            "Not visible to NMT: %s resident, %.0f%% of RSS. The largest part is %s, with %s.",
            nmt_review_amount(review, outside).text,
            nmt_percent(outside, review->process->total.resident), parts[0].name,
            nmt_review_amount(review, parts[0].usage.resident).text);
}

const struct nmt_adviser nmt_jvm_adviser = {
    .is_application = is_application_method, .name_site = name_site, .review = find_outside_nmt};
