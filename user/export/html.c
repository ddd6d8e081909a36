#include "export/html.h"

#include <string.h>

#include "export/html_data.h"
#include "export/presenter.h"

#define PART(name) ".incbin \"user/export/page/" name "\"\n"

/* The scripts become one module, so each sees what the others declare. main.js starts it. */
extern const char page_style[], page_script[], page_main[];
/* clang-format off */
__asm__(".pushsection .rodata\n"
        "page_style:\n"
        PART("page.css")
        ".byte 0\n"
        "page_script:\n"
        PART("data.js") PART("state.js") PART("words.js") PART("widgets.js") PART("controls.js")
        PART("picture.js") PART("table.js") PART("tree.js") PART("icicle.js") PART("chart.js")
        PART("stack.js") PART("view.js") PART("summary.js") PART("cause_links.js")
        PART("causes.js") PART("changes.js") PART("cgroup.js") PART("processes.js")
        PART("ledger.js") PART("timeline.js") PART("heap.js") PART("heap_tables.js")
        PART("waste.js") PART("flame.js") PART("sites.js") PART("map.js") PART("events.js")
        PART("runtimes.js")
        ".byte 0\n"
        "page_main:\n"
        PART("main.js")
        ".byte 0\n"
        ".popsection");
/* clang-format on */

static char *whole_script(void)
{
    GString *script = g_string_new(page_script);
    const struct nmt_presenter *presenter;

    for (size_t place = 0; (presenter = nmt_presenter_next(&place));)
        g_string_append(script, presenter->script ? presenter->script : "");
    return g_string_free(g_string_append(script, page_main), FALSE);
}

static char *digest_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t digest[32];
    size_t size = sizeof(digest);

    g_checksum_update(checksum, (const uint8_t *)text, (gssize)strlen(text));
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* The policy lets the browser run our script and style alone, and load nothing. */
static void begin_page(FILE *stream)
{
    g_autofree char *style = digest_of(page_style);
    g_autofree char *source = whole_script();
    g_autofree char *script = digest_of(source);

    fprintf(stream,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>nmtrace</title>\n<style>%s</style>\n"
            "<body>\n<p id=\"unread\">If this text stays, JavaScript is off or the file is "
            "incomplete.</p>\n"
            "<script id=\"data\" type=\"application/json\">",
            style, script, page_style);
}

static void end_page(FILE *stream)
{
    g_autofree char *source = whole_script();

    fprintf(stream, "</script>\n<script type=\"module\">%s</script>\n</body>\n</html>\n", source);
}

void nmt_html_report(FILE *stream, const struct nmt_snapshot *snapshot,
                     const struct nmt_report_options *options)
{
    begin_page(stream);
    nmt_html_report_data(stream, snapshot, options);
    end_page(stream);
}

void nmt_html_diff(FILE *stream, const struct nmt_diff *diff,
                   const struct nmt_report_options *options)
{
    begin_page(stream);
    nmt_html_diff_data(stream, diff, options);
    end_page(stream);
}
