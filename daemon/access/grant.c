#include "daemon/access/grant.h"

static uint32_t rights_needed(const struct request *request)
{
    uint32_t for_group = command_specs[request->verb].right_for_group;
    if (request->rights & for_group && request_has(request, OPTION_GROUP))
        return for_group;
    if (command_specs[request->verb].access == ACCESS_WRITES_WITH_OPTIONS && !request->given)
        return RIGHT_READ;
    return command_specs[request->verb].right |
           (request_text(request, OPTION_URL).size ? RIGHT_WEBHOOK : 0U) |
           (request_text(request, OPTION_ON_DEAD).size ? RIGHT_PUT : 0U);
}

static bool narrow_listing(struct text prefix, struct request *request)
{
    struct text asked = request_text(request, OPTION_PREFIX);
    if (!text_starts_with(prefix, asked))
        return text_starts_with(asked, prefix);
    request->given |= OPTION_BIT(OPTION_PREFIX);
    request->options[OPTION_PREFIX].text = prefix;
    return true;
}

static bool receipts_are_within(struct text prefix, struct text words)
{
    for (struct lease_name name; lease_name_take(&words, &name);)
        if (name.is_receipt && !text_starts_with(receipt_queue(name.word), prefix))
            return false;
    return true;
}

static bool is_within(struct text prefix, struct request *request)
{
    struct text target = request_text(request, OPTION_ON_DEAD);
    switch (command_specs[request->verb].scope) {
    case SCOPE_QUEUE:
        if (request->queue_is_prefix && command_specs[request->verb].spans_queues &&
            text_starts_with(prefix, request->queue))
            request->queue = prefix;
        return text_starts_with(request->queue, prefix) &&
               (!target.size || text_starts_with(target, prefix));
    case SCOPE_LISTING:
        return narrow_listing(prefix, request);
    case SCOPE_CONNECTION:
        return command_specs[request->verb].route != ROUTE_TAGS ||
               receipts_are_within(prefix, request->words);
    case SCOPE_DAEMON:
        break;
    }
    return false;
}

bool grant_allows(const struct grant *grant, struct request *request, struct error *err)
{
    request->rights = grant->rights;
    request->token_prefix = grant_prefix(grant);
    uint32_t missing = rights_needed(request) & ~grant->rights;
    if (missing)
        return error_set(err, ERROR_DENIED, "this %s needs the %s right, which the token lacks",
                         command_specs[request->verb].name.data,
                         right_names[__builtin_ctz(missing)]);
    return !grant->prefix_size || is_within(grant_prefix(grant), request) ||
           error_set(err, ERROR_DENIED,
                     "the token is only for queues whose names start with %.*s; name one of those",
                     TEXT_ARGS(grant_prefix(grant)));
}
