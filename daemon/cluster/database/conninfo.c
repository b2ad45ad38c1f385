#include "daemon/cluster/database/conninfo.h"

#include <stdlib.h>

/* What stands before dbname is a default, and what follows it overrides the user's. libpq skips
 * those whose value is NULL. */
#define KEYS                                                                                       \
    ((const char *[]){"connect_timeout", "keepalives_idle", "keepalives_interval",                 \
                      "keepalives_count", "fallback_application_name", "dbname",                   \
                      "target_session_attrs", "host", "hostaddr", "port", NULL})
#define VALUES(conninfo, session, host, hostaddr, port)                                            \
    ((const char *[]){"2", "5", "1", "5", "delayqd", conninfo, session, host, hostaddr, port, NULL})

/* A password with an unescaped @ or / in a URI ends up in other fields, which errors do quote. */
static bool is_misread(const PQconninfoOption *option)
{
    if (!option->val || !*option->val)
        return false;
    if (g_str_equal(option->keyword, "port"))
        return option->val[strspn(option->val, "0123456789, ")] != '\0';
    if (g_str_equal(option->keyword, "host"))
        return strchr(option->val + 1, '@') != NULL;
    return g_str_equal(option->keyword, "dbname") && strchr(option->val, '@');
}

bool conninfo_check(const char *conninfo, struct error *err)
{
    PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
    bool is_sound = options != NULL;
    for (const PQconninfoOption *option = options; is_sound && option->keyword; option++)
        is_sound = !is_misread(option);
    PQconninfoFree(options);
    return is_sound ||
           error_set(err, ERROR_SYNTAX,
                     "--postgres is not a connection string (it is not shown, as it may hold a "
                     "password); write \"host=HOST dbname=NAME user=USER\" or "
                     "postgresql://USER@HOST/NAME, with any @ or / of a password as %%40 or %%2F");
}

/* The items of an option that may be a list, such as host; none if it is not given. */
static GStrv read_list(const char *conninfo, const char *keyword)
{
    PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
    const char *list = NULL;
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (g_str_equal(option->keyword, keyword))
            list = option->val ? option->val : getenv(option->envvar);
    GStrv items = g_strsplit(list ? list : "", ",", 0);
    PQconninfoFree(options);
    return items;
}

unsigned conninfo_count_hosts(const char *conninfo)
{
    g_auto(GStrv) names = read_list(conninfo, "host");
    g_auto(GStrv) addresses = read_list(conninfo, "hostaddr");
    return MAX(g_strv_length(names), g_strv_length(addresses));
}

/* The list, starting from its item at `first`. NULL if that changes nothing. */
static char *rotate_list(const char *conninfo, const char *keyword, unsigned first)
{
    g_auto(GStrv) items = read_list(conninfo, keyword);
    unsigned count = g_strv_length(items);
    if (!first || count < 2)
        return NULL;
    GString *rotated = g_string_new("");
    for (unsigned at = 0; at < count; at++)
        g_string_append_printf(rotated, "%s%s", at ? "," : "", items[(first + at) % count]);
    return g_string_free(rotated, false);
}

PGconn *conninfo_connect(const char *conninfo, unsigned first_host)
{
    g_autofree char *names = rotate_list(conninfo, "host", first_host);
    g_autofree char *addresses = rotate_list(conninfo, "hostaddr", first_host);
    g_autofree char *ports = rotate_list(conninfo, "port", first_host);
    return PQconnectdbParams(KEYS, VALUES(conninfo, "read-write", names, addresses, ports), true);
}

/* A pooler answers a ping while its database is away, and any server can go just after one. */
static bool is_transient(const char *cause)
{
    static const char *const causes[] = {
        "timeout expired", "Connection refused", "closed the connection", "SSL SYSCALL",
        "closed unexpectedly", "the database system is", "too many", "connection slots",
        /* PgBouncer's own. */
        "cannot connect to server", "login has been failing", "no more connections", "_timeout"};
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        if (strstr(cause, causes[i]))
            return true;
    return false;
}

/* libpq gives no error code for a failed connection. A standby that lets us in shows that only the
 * primary is missing. */
bool conninfo_is_rejected(const char *conninfo, struct error *err)
{
    const char *const *values = VALUES(conninfo, "any", NULL, NULL, NULL);
    PGPing state = PQpingParams(KEYS, values, true);
    if (state == PQPING_REJECT || state == PQPING_NO_RESPONSE)
        return false;
    g_autoptr(PGconn) connection = PQconnectdbParams(KEYS, values, true);
    if (PQstatus(connection) == CONNECTION_OK)
        return false;
    /* Each host that was tried has its lines, and the last is the one that answered, if any did. */
    const char *causes = PQerrorMessage(connection);
    const char *last = g_strrstr(causes, "connection to server ");
    const char *cause = last ? last : causes;
    if (is_transient(cause))
        return false;
    error_set(err, ERROR_IO, "%.*s", (int)strcspn(cause, "\n"), cause);
    return true;
}
