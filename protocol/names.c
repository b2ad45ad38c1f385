#include "protocol/names.h"

#include "protocol/words.h"

const char *const state_names[STATE_COUNT + 1] = {
    [STATE_WAITING] = "waiting", [STATE_READY] = "ready",   [STATE_LEASED] = "leased",
    [STATE_DEAD] = "dead",       [STATE_DONE] = "done",     [STATE_CANCELLED] = "cancelled",
    [STATE_EXPIRED] = "expired", [STATE_PURGED] = "purged",
};

const char *state_name(enum job_state state)
{
    return state_names[state];
}

static bool size_check(const char *what, struct text name, int size_max, struct error *err)
{
    if (name.size && name.size <= (size_t)size_max)
        return true;
    return error_set(err, name.size ? ERROR_TOO_BIG : ERROR_SYNTAX,
                     "%s is 1 to %d bytes, and this one has %zu", what, size_max, name.size);
}

static bool name_check(const char *what, struct text name, int size_max, struct error *err)
{
    if (!size_check(what, name, size_max, err))
        return false;
    if (text_span(name, '!', true) == name.size ||
        (text_is_printable(name) && !memchr(name.data, ' ', name.size)))
        return true;
    return error_set(err, ERROR_SYNTAX,
                     "%s is UTF-8 with no space or control character, and '%s' is not", what,
                     EXCERPT(name));
}

bool queue_name_check(struct text name, struct error *err)
{
    if (!name_check("a queue name", name, QUEUE_NAME_BYTES_MAX, err))
        return false;
    if (!memchr(name.data, '*', name.size))
        return true;
    return error_set(err, ERROR_SYNTAX,
                     "a queue name has no *, and '%s' does; only SUB, UNSUB and commands with "
                     "group= take a prefix, with one * at its end",
                     EXCERPT(name));
}

bool job_id_check(struct text id, struct error *err)
{
    return name_check("an id", id, JOB_ID_BYTES_MAX, err);
}

bool group_name_check(struct text name, struct error *err)
{
    return name_check("a group", name, JOB_ID_BYTES_MAX, err);
}

/* Take letters, digits and `marks` off the front; false if there are none. */
static bool token_take(struct text *rest, const char *marks)
{
    size_t size = 0;
    for (; size < rest->size; size++) {
        char c = ascii_lower(rest->data[size]);
        if (!ascii_is_digit(c) && (c < 'a' || c > 'z') && (!c || !strchr(marks, c)))
            break;
    }
    *rest = text_after(*rest, size);
    return size > 0;
}

bool endpoint_name_check(struct text name, struct error *err)
{
    if (!size_check("an endpoint name", name, ENDPOINT_NAME_BYTES_MAX, err))
        return false;
    struct text rest = name;
    if (token_take(&rest, "-_.") && !rest.size)
        return true;
    return error_set(err, ERROR_SYNTAX,
                     "an endpoint name has only letters, digits, '-', '_' and '.', unlike '%s'; "
                     "an address goes in url=",
                     EXCERPT(name));
}

bool media_type_check(struct text type, struct error *err)
{
    static const char marks[] = "!#$&^_.+-"; /* RFC 6838, section 4.2 */
    if (!size_check("a media type", type, MEDIA_TYPE_BYTES_MAX, err))
        return false;
    struct text rest = type;
    if (text_span(type, ' ', true) == type.size && token_take(&rest, marks) &&
        char_take(&rest, '/') && token_take(&rest, marks) &&
        (!rest.size || text_starts_with(blanks_skip(rest), TEXT(";"))))
        return true;
    return error_set(err, ERROR_SYNTAX,
                     "'%s' is not a media type; write type=application/json or "
                     "type=\"text/plain; charset=utf-8\"",
                     EXCERPT(type));
}

const char *const event_names[EVENT_KIND_COUNT + 1] = {
    "done",     "failed", "dead",    "expired", "cancelled", "purged",
    "replaced", "moved",  "revived", "skipped", NULL};
