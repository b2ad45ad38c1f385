#include "daemon/api/path.h"

#include "protocol/names.h"

#include <glib.h>
#include <sodium.h>

struct text part_take(struct text *rest, char separator)
{
    const char *end = memchr(rest->data, separator, rest->size);
    struct text part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = end ? text_after(*rest, part.size + 1) : (struct text){0};
    return part;
}

bool path_split(struct text text, struct api_path *path)
{
    *path = (struct api_path){.queue = TEXT(""), .id = TEXT(""), .word = part_take(&text, '/')};
    const struct {
        struct text collection, *name;
    } levels[] = {{TEXT("queues"), &path->queue}, {TEXT("jobs"), &path->id}};
    for (size_t level = 0; level < G_N_ELEMENTS(levels) && text.data &&
                           text_equal(path->word, levels[level].collection);
         level++) {
        path->resource++;
        *levels[level].name = part_take(&text, '/');
        /* A slash at the end is what a client makes of a name that is "." or "..". */
        if (text.data && !text.size)
            return false;
        path->word = text.data ? part_take(&text, '/') : TEXT("");
    }
    return !text.data;
}

const struct operation *path_find(const struct api_path *path, const struct operation *from)
{
    for (; *from->name; from++)
        if (from->resource == path->resource && text_equal(path->word, text_of(from->word)))
            return from;
    return NULL;
}

bool path_refuse(const struct api_path *path, struct error *err)
{
    struct nearest nearest = {.typed = path->word};
    const struct operation *meant = NULL;
    for (const struct operation *operation = operations(); *operation->name; operation++) {
        nearest_offer(&nearest, operation->word);
        if (nearest.word == operation->word || (meant && operation->resource == path->resource &&
                                                strcmp(operation->word, meant->word) == 0))
            meant = operation;
    }
    error_set(err, ERROR_UNKNOWN, "there is no such path; ");
    if (meant) {
        struct buffer text = {0};
        operation_add_path(&text, meant);
        error_add(err, "did you mean %.*s? ", TEXT_ARGS(buffer_text(&text)));
        buffer_deinit(&text);
    }
    return error_add(err, API_PREFIX "openapi.json lists them. Write a / in a name as %%2F");
}

bool percent_decode(struct text *text, struct error *err)
{
    char *to = memchr(text->data, '%', text->size);
    if (!to)
        return true;
    for (const char *at = to, *end = text->data + text->size; at < end; to++) {
        if (*at != '%') {
            *to = *at++;
            continue;
        }
        if (end - at < 3 || !g_ascii_isxdigit(at[1]) || !g_ascii_isxdigit(at[2]))
            return error_set(err, ERROR_SYNTAX,
                             "a %% in a URL starts two hex digits; write the sign itself as %%25");
        *to = (char)(g_ascii_xdigit_value(at[1]) * 16 + g_ascii_xdigit_value(at[2]));
        at += 3;
    }
    text->size = (size_t)(to - text->data);
    return true;
}

static bool name_decode(struct text *name, struct error *err)
{
    if (!percent_decode(name, err))
        return false;
    if (!text_starts_with(*name, TEXT("~")))
        return true;
    struct text encoded = text_after(*name, 1);
    while (encoded.size && encoded.data[encoded.size - 1] == '=')
        encoded.size--;
    return (sodium_base642bin((unsigned char *)name->data, name->size, encoded.data, encoded.size,
                              NULL, &name->size, NULL,
                              sodium_base64_VARIANT_URLSAFE_NO_PADDING) == 0 &&
            text_is_printable(*name)) ||
           error_set(err, ERROR_SYNTAX,
                     "in a path, ~ is followed by a name's base64url; a name that starts with ~ "
                     "must itself be written so");
}

bool path_decode(struct api_path *path, const struct operation *operation, struct error *err)
{
    if (path->resource == RESOURCE_DAEMON)
        return true;
    if (!name_decode(&path->queue, err))
        return false;
    const struct command_spec *spec = &command_specs[operation->verb];
    path->queue_is_prefix = (spec->spans_queues || spec->shape == SHAPE_PATTERN) &&
                            path->queue.size && path->queue.data[path->queue.size - 1] == '*';
    path->queue.size -= path->queue_is_prefix;
    if ((path->queue.size || !path->queue_is_prefix) && !queue_name_check(path->queue, err))
        return false;
    return path->resource == RESOURCE_QUEUE ||
           (name_decode(&path->id, err) && job_id_check(path->id, err));
}
