#include "api/boundary.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

/* Past this, the size was surely never set. */
#define MAX_STRUCT_BYTES 4096

int nmt_api_result(const GError *cause, struct nmtrace_error *error)
{
    const char *end;

    if (cause && error) {
        g_autofree char *printable = nmt_text_printable(cause->message);

        g_strlcpy(error->message, printable, sizeof(error->message));
        /* The cut may have split a character. */
        g_utf8_validate(error->message, -1, &end);
        error->message[end - error->message] = '\0';
    }
    return !cause ? 0 : cause->domain == NMT_ERROR && cause->code > 0 ? -cause->code : -EIO;
}

static size_t size_of(const void *sized)
{
    return *(const size_t *)sized;
}

bool nmt_api_is_sized(const void *theirs, size_t least)
{
    return theirs && size_of(theirs) >= least && size_of(theirs) <= MAX_STRUCT_BYTES;
}

void nmt_api_give(void *theirs, const void *ours, size_t our_size)
{
    size_t size = size_of(theirs);

    memset(theirs, 0, size);
    memcpy(theirs, ours, MIN(size, our_size));
    *(size_t *)theirs = size;
}

bool nmt_api_take(void *ours, size_t our_size, const void *theirs, size_t least, GError **error)
{
    if (!theirs)
        return true;
    if (!nmt_api_is_sized(theirs, least))
        return nmt_fail(error, EINVAL, "the options have size %zu; declare them with NMTRACE_INIT",
                        size_of(theirs));
    for (size_t i = our_size; i < size_of(theirs); i++)
        if (((const char *)theirs)[i])
            return nmt_fail(error, E2BIG, "an option is set that needs a newer libnmtrace");
    memcpy(ours, theirs, MIN(size_of(theirs), our_size));
    return true;
}
