#include "daemon/access/gate.h"

#include <sodium.h>

struct gate gate_with_keyring(const struct keyring *keyring)
{
    struct gate gate = {.keyring = keyring};
    gate.is_admitted = keyring->find(keyring->context, NULL, &gate.grant);
    return gate;
}

struct gate gate_with_grant(struct grant grant)
{
    return (struct gate){.is_admitted = true, .grant = grant};
}

static bool loses_something(const struct grant *old, const struct grant *new)
{
    return (old->rights & ~new->rights) || !text_starts_with(grant_prefix(old), grant_prefix(new));
}

bool gate_admit(struct gate *gate, struct text token, struct error *err)
{
    if (!gate->keyring)
        return true;
    struct gate shown = {.keyring = gate->keyring, .is_admitted = true, .has_token = true};
    crypto_hash_sha256(shown.digest, (const unsigned char *)token.data, token.size);
    if (!gate->keyring->find(gate->keyring->context, shown.digest, &shown.grant))
        return error_set(err, ERROR_AUTH, "that is not one of the daemon's tokens");
    /* Its subscriptions and leases would outlive the rights that they were made under. */
    if (gate->has_token && loses_something(&gate->grant, &shown.grant))
        return error_set(
            err, ERROR_DENIED,
            "this connection has a token with other rights; open a new one for this token");
    *gate = shown;
    return true;
}

bool gate_check(struct gate *gate, struct request *request, struct error *err)
{
    if (gate->is_open)
        return true;
    if (request->verb == VERB_AUTH)
        return gate_admit(gate, request->words, err);
    if (gate->is_admitted)
        return grant_allows(&gate->grant, request, err);
    return !command_specs[request->verb].right ||
           error_set(err, ERROR_AUTH, "this daemon needs a token; send AUTH <token> first");
}

bool gate_refresh(struct gate *gate)
{
    if (!gate->keyring || !gate->is_admitted)
        return true;
    struct grant old = gate->grant;
    return gate->keyring->find(gate->keyring->context, gate->has_token ? gate->digest : NULL,
                               &gate->grant) &&
           !loses_something(&old, &gate->grant);
}
