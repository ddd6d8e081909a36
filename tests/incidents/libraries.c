/* The usual mistakes with SQLite and OpenSSL. With the argument `fixed` they are put right. */
#include <openssl/ssl.h>
#include <sqlite3.h>

#include "forever.h"

SITE void look_up_user(sqlite3 *database, int is_fixed)
{
    static const char query[] = "select name from users where id = abs(random()) % 1000";
    sqlite3_stmt *statement;

    sqlite3_prepare_v2(database, query, -1, &statement, NULL); // line: look_up_user
    require(sqlite3_step(statement) != SQLITE_ERROR, "sqlite3_step");
    if (is_fixed)
        sqlite3_finalize(statement);
}

SITE void count_users(sqlite3 *database)
{
    sqlite3_exec(database, "select count(*) from users where name like '%7'", NULL, NULL, NULL);
}

SCENARIO(statements)
{
    sqlite3 *database;

    require(sqlite3_open(":memory:", &database) == SQLITE_OK, "sqlite3_open");
    sqlite3_exec(database,
                 "create table users (id integer primary key, name);"
                 "with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000)"
                 "insert into users select i, 'user ' || i from n",
                 NULL, NULL, NULL);
    for (long step = 0;; step++) {
        for (int i = 0; step > 5000 && i < 20; i++)
            count_users(database);
        look_up_user(database, arguments[0] != NULL);
        if (step == 5000)
            say_running();
    }
}

SITE void accept_client(SSL_CTX *context, int is_fixed)
{
    SSL *connection = SSL_new(context); // line: accept_client

    require(connection != NULL, "SSL_new");
    if (is_fixed)
        SSL_free(connection);
}

SITE void sign_request(void)
{
    unsigned char digest[EVP_MAX_MD_SIZE];

    EVP_Digest("request", 7, digest, NULL, EVP_sha256(), NULL);
}

SCENARIO(connections)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());

    for (long step = 0;; step++) {
        for (int i = 0; step > 2000 && i < 10000; i++)
            sign_request();
        accept_client(context, arguments[0] != NULL);
        if (step == 2000)
            say_running();
    }
}

MAIN(ENTRY(statements), ENTRY(connections))
