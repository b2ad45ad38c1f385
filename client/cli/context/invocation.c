#include "client/cli/context/invocation.h"

#include "protocol/times.h"

#include <inttypes.h>
#include <stdlib.h>

bool is_users_mistake(const struct delayq_reply *err)
{
    const char *code = err->code;
    return !strcmp(code, "syntax") || !strcmp(code, "range") || !strcmp(code, "too_big") ||
           !strcmp(code, "unknown");
}

static const char *advice_for(const char *message)
{
    if (strstr(message, "TLS: ") && strstr(message, "certificate"))
        return "To trust a certificate of your own, give it with --ca-file or DELAYQ_CA_FILE.\n";
    if (strstr(message, "speaks TLS") || strstr(message, "TLS: ") ||
        (strstr(message, "tls://") && strstr(message, "closed the connection")))
        return "The address needs tls:// exactly when the daemon's --listen has it.\n";
    return "Start a daemon with `delayqd`, or name yours with --server or DELAYQ_SERVER.\n";
}

enum exit_code report(const struct delayq_reply *reply)
{
    switch (reply->status) {
    case DELAYQ_OK:
        return EXIT_DONE;
    case DELAYQ_EXISTS:
    case DELAYQ_NOT_FOUND:
        return complain(EXIT_MISSED, "%s", reply->message);
    case DELAYQ_INVALID:
        return complain(EXIT_USAGE, "%s", reply->message);
    case DELAYQ_UNAVAILABLE:
        return complain(EXIT_UNREACHABLE, "%s", reply->message);
    case DELAYQ_REFUSED:
        if (strcmp(reply->code, "auth") == 0)
            return complain(EXIT_FAILED, "%s. Give a token with DELAYQ_TOKEN or --token-file",
                            reply->message);
        return complain(is_users_mistake(reply) ? EXIT_USAGE : EXIT_FAILED, "%s", reply->message);
    case DELAYQ_UNREACHABLE:
        complain(EXIT_UNREACHABLE, "%s", reply->message);
        fputs(advice_for(reply->message), stderr);
        return EXIT_UNREACHABLE;
    case DELAYQ_UNKNOWN:
        return complain(EXIT_UNKNOWN, "%s", reply->message);
    default:
        return complain(EXIT_FAILED, "%s", reply->message);
    }
}

enum exit_code report_unsent(const struct invocation *invocation, enum delayq_status status)
{
    return complain(status == DELAYQ_INVALID ? EXIT_USAGE : EXIT_FAILED, "%s",
                    delayq_error(invocation->client));
}

/* `values` has one entry, perhaps NULL, for each option of the protocol. `headers` ends with NULL.
 */
static void call_with(struct delayq *client, struct delayq_command command,
                      const char *const *values, const char *const *headers,
                      struct delayq_reply *reply)
{
    struct buffer texts[OPTION_COUNT + HEADERS_MAX] = {0};
    const char *options[OPTION_COUNT + HEADERS_MAX + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (values[i] && i != OPTION_ID && i != OPTION_HEADER && i != OPTION_PAYLOAD)
            buffer_printf(&texts[count++], "%s=%s", option_specs[i].name.data, values[i]);
    for (; *headers; headers++)
        buffer_printf(&texts[count++], "header=%s", *headers);
    for (size_t i = 0; i < count; i++)
        options[i] = string_of(&texts[i]);
    command.options = options;
    delayq_call(client, &command, reply);
    for (size_t i = 0; i < count; i++)
        buffer_deinit(&texts[i]);
}

enum exit_code call_verb(struct invocation *invocation, struct delayq_command command,
                         struct delayq_reply *reply)
{
    command.verb = command_specs[invocation->verb].name.data;
    call_with(invocation->client, command, invocation->options, invocation->headers, reply);
    if (reply->status == DELAYQ_NOT_FOUND && command.id)
        return complain(EXIT_MISSED, "there is no job %s in %s", command.id, command.queue);
    return reply->status == DELAYQ_EXISTS ? EXIT_MISSED : report(reply);
}

enum exit_code call_on_words(struct invocation *invocation, struct delayq_reply *reply)
{
    char **words = invocation->words;
    struct delayq_command command = {.queue = words[0], .id = words[0] ? words[1] : NULL};
    return call_verb(invocation, command, reply);
}

json_t *call_for_json(struct invocation *invocation, enum exit_code *code)
{
    struct delayq_reply reply;
    *code = call_on_words(invocation, &reply);
    return *code == EXIT_DONE ? reply_json(&reply, code) : NULL;
}

json_t *reply_json(const struct delayq_reply *reply, enum exit_code *code)
{
    *code = report(reply);
    if (*code != EXIT_DONE)
        return NULL;
    json_error_t error;
    json_t *json =
        json_loadb(reply->json ? reply->json : "", reply->json_size, JSON_ALLOW_NUL, &error);
    if (!json)
        *code = complain(EXIT_FAILED, "the server's answer is not JSON: %s", error.text);
    return json;
}

enum exit_code page_through(struct delayq *client, struct pager *pager)
{
    enum exit_code code = EXIT_DONE;
    json_t *page = NULL;
    char size[24];
    const char *values[OPTION_COUNT];
    memcpy(values, pager->options, sizeof values);
    values[OPTION_LIMIT] = size;
    int64_t left = pager->limit;
    int64_t most = pager->first_page_items ? pager->first_page_items : PAGE_ITEMS;
    do {
        struct delayq_reply reply;
        snprintf(size, sizeof size, "%" PRId64, left < most ? left : most);
        most = PAGE_ITEMS;
        call_with(client,
                  (struct delayq_command){
                      .verb = pager->verb, .queue = pager->queue, .id = values[OPTION_ID]},
                  values, &(const char *){NULL}, &reply);
        json_decref(page);
        page = reply_json(&reply, &code);
        if (!page)
            return code;
        if (json_is_null(json_object_get(page, "since"))) {
            code = complain(EXIT_FAILED, "the daemon keeps no history: it runs with --history 0s");
            break;
        }
        json_t *items = json_object_get(page, pager->member);
        left -= (int64_t)json_array_size(items);
        code = pager->take(pager->context, items);
        values[OPTION_AFTER] = json_string_value(json_object_get(page, "next"));
        pager->more = values[OPTION_AFTER] != NULL;
    } while (code == EXIT_DONE && pager->more && left > 0);
    json_decref(page);
    return code;
}

bool read_number(const char *name, const char *text, int64_t min, int64_t max, int64_t *number)
{
    char *end;
    *number = strtoll(text, &end, 10);
    if (end != text && !*end && *number >= min && *number <= max)
        return true;
    complain(EXIT_USAGE, "--%s takes a number from %" PRId64 " to %" PRId64 ", not '%s'", name, min,
             max, text);
    return false;
}

bool read_duration(const char *name, const char *text, int64_t min, int64_t max, int64_t *us)
{
    struct error err;
    if (!duration_parse_for(text_of(text), min, max, us, &err)) {
        complain(EXIT_USAGE, "--%s: %s", name, err.message);
        return false;
    }
    if (*us >= min && *us <= max)
        return true;
    char least[DURATION_TEXT_MAX], most[DURATION_TEXT_MAX];
    duration_format(least, min);
    duration_format(most, max);
    complain(EXIT_USAGE, "--%s takes a duration from %s to %s, not '%s'", name, least, most, text);
    return false;
}
