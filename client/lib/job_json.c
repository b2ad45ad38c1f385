#include "client/lib/job_json.h"

#include "client/lib/json_tokens.h"
#include "protocol/limits.h"
#include "protocol/words.h"

#include <stdlib.h>
#include <sys/param.h>

/* With room for members that a later daemon may add. */
enum { META_TOKENS_MAX = 2 * HEADERS_MAX + 64 };

struct reader {
    struct text json;
    const jsmntok_t *tokens;
    int count;
    char *room; /* for the next string */
};

static size_t headers_max(struct text json)
{
    return MIN((size_t)HEADERS_MAX, json.size / strlen("\"a\":\"\","));
}

size_t job_json_bytes_max(struct text json)
{
    return headers_max(json) * sizeof(struct delayq_header) + json.size;
}

static struct text text_at(const struct reader *reader, int at)
{
    return token_text(reader->json, &reader->tokens[at]);
}

static const char *keep_until(struct reader *reader, char *end)
{
    const char *string = reader->room;
    if (!end)
        return NULL;
    *end = '\0';
    reader->room = end + 1;
    return string;
}

static const char *string_at(struct reader *reader, int at)
{
    return reader->tokens[at].type == JSMN_STRING
               ? keep_until(reader, token_unescape(reader->room, text_at(reader, at)))
               : NULL;
}

static int64_t number_at(const struct reader *reader, int at)
{
    struct text digits = text_at(reader, at);
    bool is_negative = char_take(&digits, '-');
    int64_t number = 0;
    number_read(digits, &number);
    return is_negative ? -number : number;
}

/* glibc's decoder is not in libc, which is all that programs link for this library. */
static char *put_base64_decoded(char *to, struct text code)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0, bit_count = 0;
    for (size_t i = 0; i < code.size && code.data[i] != '='; i++) {
        const char *digit = memchr(digits, code.data[i], sizeof digits - 1);
        if (!digit)
            return NULL;
        bits = bits << 6 | (uint32_t)(digit - digits);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            *to++ = (char)(bits >> bit_count);
        }
    }
    return to;
}

static void read_payload(struct reader *reader, struct delayq_job *job, int at, bool is_base64)
{
    if (reader->tokens[at].type != JSMN_STRING)
        return;
    char *end =
        (is_base64 ? put_base64_decoded : token_unescape)(reader->room, text_at(reader, at));
    job->payload_size = end ? (size_t)(end - reader->room) : 0;
    job->payload = keep_until(reader, end);
}

static void read_member(struct reader *reader, struct delayq_job *job, struct text name, int value)
{
    if (text_equal(name, TEXT("group")))
        job->group = string_at(reader, value);
    else if (text_equal(name, TEXT("firing")))
        job->firing = (uint32_t)number_at(reader, value);
    else if (text_equal(name, TEXT("max_attempts")))
        job->max_attempts = (uint32_t)number_at(reader, value);
    else if (text_equal(name, TEXT("receipt")))
        job->receipt = string_at(reader, value);
    else if (text_equal(name, TEXT("id")))
        job->id = string_at(reader, value);
    else if (text_equal(name, TEXT("queue")))
        job->queue = string_at(reader, value);
    else if (text_equal(name, TEXT("due_ms")))
        job->due_ms = number_at(reader, value);
    else if (text_equal(name, TEXT("attempts")))
        job->attempt = (uint32_t)number_at(reader, value);
    else if (text_equal(name, TEXT("payload")) || text_equal(name, TEXT("payload_base64")))
        read_payload(reader, job, value, name.size > strlen("payload"));
}

static void read_job(struct reader *reader, struct delayq_job *job, int object, void *room)
{
    const jsmntok_t *tokens = reader->tokens;
    size_t header_room = headers_max(text_at(reader, object));
    struct delayq_header *headers = room;
    reader->room = (char *)(headers + header_room);
    job->headers = headers;
    int headers_at = -2;
    for (int i = object + 1; i + 1 < reader->count && tokens[i + 1].end < tokens[object].end; i++) {
        if (tokens[i].parent == headers_at && job->header_count < header_room) {
            struct delayq_header *header = &headers[job->header_count];
            header->name = string_at(reader, i);
            header->value = string_at(reader, ++i);
            job->header_count += header->name && header->value;
        } else if (tokens[i].parent == object) {
            struct text name = text_at(reader, i++);
            if (text_equal(name, TEXT("headers")))
                headers_at = i;
            else
                read_member(reader, job, name, i);
        }
    }
}

void job_json_read_meta(struct delayq_job *job, struct text json, void *room)
{
    jsmntok_t tokens[META_TOKENS_MAX];
    struct reader reader = {json, tokens, json.size ? tokenize(json, tokens, META_TOKENS_MAX) : 0,
                            NULL};
    if (reader.count > 0)
        read_job(&reader, job, 0, room);
}

/* {"jobs":[...]} */
static struct delayq_job **read_jobs(struct reader *reader)
{
    enum { NAME = 1, ARRAY };
    if (reader->count <= ARRAY || !text_equal(text_at(reader, NAME), TEXT("jobs")))
        return NULL;
    int left = reader->tokens[ARRAY].size;
    struct delayq_job **jobs = calloc((size_t)left + 1, sizeof(void *)), **next = jobs;
    for (int i = ARRAY + 1; jobs && left && i < reader->count; i++) {
        if (reader->tokens[i].parent != ARRAY)
            continue;
        struct delayq_job *job = *next++ =
            calloc(1, sizeof *job + job_json_bytes_max(text_at(reader, i)));
        left--;
        if (job)
            read_job(reader, job, i, job + 1);
        if (!job || !job->queue || !job->id || !job->payload || !job->receipt) {
            job_json_free_taken(jobs);
            return NULL;
        }
    }
    return jobs;
}

struct delayq_job **job_json_read_taken(struct text json)
{
    int count = tokenize(json, NULL, 0);
    jsmntok_t *tokens = count > 0 ? calloc((size_t)count, sizeof *tokens) : NULL;
    if (!tokens)
        return NULL;
    struct delayq_job **jobs =
        read_jobs(&(struct reader){json, tokens, tokenize(json, tokens, (size_t)count), NULL});
    free(tokens);
    return jobs;
}

void job_json_free_taken(struct delayq_job **jobs)
{
    for (size_t i = 0; jobs && jobs[i]; i++)
        free(jobs[i]);
    free(jobs);
}
