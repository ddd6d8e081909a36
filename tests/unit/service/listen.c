#include "service/listen.h"

#include "unit.h"

static void an_address_is_loopback_unless_it_says_otherwise(void)
{
    static const char *const rows[][2] = {{"9465", "127.0.0.1 9465"},
                                          {" :9465 ", "127.0.0.1 9465"},
                                          {"LocalHost:1", "127.0.0.1 1"},
                                          {"0.0.0.0:80", "0.0.0.0 80"},
                                          {"[::1]:80", "::1 80"},
                                          {"::1:80", NULL},
                                          {"host", NULL},
                                          {"host:65536", NULL},
                                          {"http://host:80", NULL},
                                          {"", NULL}};

    FOR_EACH (row, rows) {
        g_autofree char *host = NULL;
        g_autofree char *port = NULL;
        bool valid = nmt_listen_parse((*row)[0], &host, &port, NULL);

        assert_string_equal(or_none(valid ? formatted("%s %s", host, port) : NULL),
                            or_none((*row)[1]));
    }
}

int main(void)
{
    return RUN_TESTS(an_address_is_loopback_unless_it_says_otherwise);
}
