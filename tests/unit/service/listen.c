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

static void a_host_is_ours_only_if_no_web_site_can_have_it(void)
{
    static const struct {
        const char *header, *listen;
        bool is_ours;
    } cases[] = {{"127.0.0.1:9465", "9465", true},
                 {"[::1]:9465", "[::1]:9465", true},
                 {"192.0.2.1", ":9465", true},
                 {"LocalHost.:80", "9465", true},
                 {"app.localhost", "9465", true},
                 {"box:9465", " Box:9465", true},
                 {"box:9465", "9465", false},
                 {"9465", "9465", false},
                 {"localhost.example:9465", "9465", false},
                 {"notlocalhost", "9465", false},
                 {"127.0.0.1.example", "127.0.0.1:9465", false}};

    FOR_EACH (row, cases)
        assert_int_equal(nmt_listen_is_own_host(row->header, row->listen), row->is_ours);
    assert_true(nmt_listen_is_loopback("127.0.1.1:80") && nmt_listen_is_loopback("[::1]:80"));
    assert_false(nmt_listen_is_loopback("0.0.0.0:80") || nmt_listen_is_loopback("[::1:2]:80"));
}

int main(void)
{
    return RUN_TESTS(an_address_is_loopback_unless_it_says_otherwise,
                     a_host_is_ours_only_if_no_web_site_can_have_it);
}
