#include "builds.h"

#define SOURCE "tests/workloads/builds.c"

const char *in_scratch(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return output_of(
        formatted("env -C %s sh -ec %s", scratch_path(""), freed_later(g_shell_quote(command))));
}

const char *build_shop(const char *directory, const char *compiler_and_flags)
{
    const char *compile = formatted("%s -D_GNU_SOURCE -g", compiler_and_flags);
    const char *source = freed_later(g_canonicalize_filename(SOURCE, NULL));

    in_scratch("mkdir -p %s; cd %s; %s -c %s -DFIRST_UNIT -o first.o; %s -c %s -o second.o;"
               "%s -w first.o second.o -o shop",
               directory, directory, compile, source, compile, source, compiler_and_flags);
    return formatted("%s/shop", scratch_path(directory));
}

const char *leak_in(struct nmt_image *image, const char *unstripped)
{
    const char *listing = output_of(formatted("objdump --disassemble=caller %s", unstripped));
    const char *call = strstr(listing, "<calloc");
    struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH];
    GString *text = g_string_new(NULL);

    assert_non_null(call);
    while (*call != '\n')
        call--;
    unsigned count = nmt_image_source_at(image, g_ascii_strtoull(call, NULL, 16), positions);
    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s:%u", i ? " < " : "", or_none(positions[i].function),
                               positions[i].line);
    return freed_later(g_string_free(text, FALSE));
}

static unsigned line_with(const char *words)
{
    return (unsigned)g_ascii_strtoull(output_of(formatted("grep -n \"%s\" " SOURCE, words)), NULL,
                                      10);
}

const char *known_leak(void)
{
    return formatted("helper:%u < caller:%u", line_with("the helper's line"),
                     line_with("the caller's line"));
}
