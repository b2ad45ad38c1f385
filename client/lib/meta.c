#include "client/lib/meta.h"

#include "client/lib/json_tokens.h"
#include "protocol/limits.h"
#include "protocol/words.h"

#include <sys/param.h>

/* With room for members that a later daemon may add. */
enum { TOKENS_MAX = 2 * HEADERS_MAX + 64 };

static size_t headers_max(struct text json)
{
    return MIN((size_t)HEADERS_MAX, json.size / strlen("\"a\":\"\","));
}

size_t meta_bytes_max(struct text json)
{
    return headers_max(json) * sizeof(struct delayq_header) + json.size;
}

static const char *store_string(char **room, struct text json, const jsmntok_t *token)
{
    char *string = *room;
    char *end = token->type == JSMN_STRING ? token_unescape(string, token_text(json, token)) : NULL;
    if (!end)
        return NULL;
    *end = '\0';
    *room = end + 1;
    return string;
}

static uint32_t number_in(struct text json, const jsmntok_t *token)
{
    int64_t number;
    number_read(token_text(json, token), &number);
    return (uint32_t)number;
}

void meta_read(struct delayq_job *job, struct text json, void *room)
{
    struct delayq_header *headers = room;
    char *strings = (char *)(headers + headers_max(json));
    jsmntok_t tokens[TOKENS_MAX];
    int count = json.size ? tokenize(json, tokens, TOKENS_MAX) : 0, headers_at = -2;
    job->headers = headers;
    for (int i = 1; i + 1 < count; i++) {
        const jsmntok_t *value = &tokens[i + 1];
        struct text name = tokens[i].parent == 0 ? token_text(json, &tokens[i]) : TEXT("");
        if (tokens[i].parent == headers_at && job->header_count < headers_max(json)) {
            struct delayq_header *header = &headers[job->header_count];
            header->name = store_string(&strings, json, &tokens[i]);
            header->value = store_string(&strings, json, value);
            job->header_count += header->name && header->value;
            i++;
        } else if (text_equal(name, TEXT("headers"))) {
            headers_at = ++i;
        } else if (text_equal(name, TEXT("group"))) {
            job->group = store_string(&strings, json, &tokens[++i]);
        } else if (text_equal(name, TEXT("firing"))) {
            job->firing = number_in(json, value);
        } else if (text_equal(name, TEXT("max_attempts"))) {
            job->max_attempts = number_in(json, value);
        }
    }
}
