#include "daemon/options/credentials.h"

#include "daemon/net/port.h"
#include "daemon/options/table.h"
#include "daemon/options/token_file.h"

bool credentials_init(struct credentials *credentials, const struct options *options,
                      struct error *err)
{
    *credentials = (struct credentials){0};
    if (options->token_file) {
        credentials->tokens = token_file_read(options->token_file, err);
        if (!credentials->tokens)
            return false;
    }
    if (options->token) {
        if (!credentials->tokens)
            credentials->tokens = tokens_create();
        if (!token_variable_add(credentials->tokens, options->token, err))
            return false;
    }
    return tls_init(&credentials->tls, &options->tls, err);
}

void credentials_deinit(struct credentials *credentials)
{
    tokens_destroy(credentials->tokens);
    credentials->tokens = NULL;
    tls_deinit(&credentials->tls);
}

bool credentials_suffice(const struct credentials *credentials, const char *address, bool is_local,
                         bool is_tls, struct error *err)
{
    if (!is_local && !credentials->tokens)
        return error_set(
            err, ERROR_AUTH,
            "%s is open to other machines, so it needs tokens; make one with "
            "\"delayqd --make-token --token-file FILE\", and start with that --token-file; for a "
            "container, \"export " TOKEN_VARIABLE "=$(openssl rand -hex 24)\" and pass "
            "-e " TOKEN_VARIABLE,
            address);
    return !is_tls || credentials->tls.server ||
           error_set(err, ERROR_SYNTAX, "%s is for TLS, so it needs tls-cert and tls-key", address);
}

static bool suffice_for_list(const struct credentials *credentials, struct string_list list,
                             const struct schemes *schemes, struct error *err)
{
    for (size_t i = 0; i < list.count; i++) {
        struct net_address address;
        struct socket_address resolved;
        struct error cause;
        net_address_parse(&address, text_of(list.items[i]), schemes);
        if (!net_address_resolve(&address, &resolved, &cause))
            return error_set(err, cause.code, "cannot listen on %s: %s", list.items[i],
                             cause.message);
        if (!credentials_suffice(credentials, list.items[i], socket_address_is_local(&resolved),
                                 address.is_tls, err))
            return false;
    }
    return true;
}

bool credentials_suffice_for(const struct credentials *credentials, const struct options *options,
                             struct error *err)
{
    return suffice_for_list(credentials, options->listen, &protocol_schemes, err) &&
           suffice_for_list(credentials, options->http, &http_schemes, err);
}
