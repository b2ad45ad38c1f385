#include "daemon/webhook/answer.h"

#include "daemon/webhook/url.h"
#include "protocol/headers.h"
#include "protocol/limits.h"

#include <glib.h>
#include <openssl/evp.h>
#include <time.h>

enum {
    /* libcurl keeps every header line, at about this much more than its size. */
    HEADER_OVERHEAD_BYTES = 64,
    HEADER_BYTES_READ_MAX = 32 * 1024,
    BODY_BYTES_READ_MAX = 64 * 1024,
    EXCERPT_BYTES_MAX = 256,
    RETRY_AFTER_S_MAX = 24 * 60 * 60,
    HIDDEN_BYTES_MIN = 4, /* hiding anything shorter would only garble the text */
    PIECE_BYTES_MIN = 8,
};

void answer_reset(struct answer *answer)
{
    answer->status = 0;
    answer->retry_after_s = 0;
    answer->header_size = answer->body_size = 0;
}

/* Not CURLINFO_RETRY_AFTER, which newer versions of libcurl cut to six hours. */
static int64_t parse_retry_after(struct text text)
{
    g_autofree char *value = g_strstrip(g_strndup(text.data, text.size));
    if (!value[strspn(value, G_CSET_DIGITS)])
        return g_ascii_strtoll(value, NULL, 10);
    return curl_getdate(value, NULL) - time(NULL);
}

bool answer_add_header(struct answer *answer, struct text line)
{
    const struct text name = TEXT("Retry-After:");
    if (line.size > name.size && text_equal_nocase((struct text){line.data, name.size}, name))
        answer->retry_after_s = parse_retry_after(text_after(line, name.size));
    answer->header_size += line.size + HEADER_OVERHEAD_BYTES;
    return answer->header_size <= HEADER_BYTES_READ_MAX;
}

bool answer_add_body(struct answer *answer, struct text piece)
{
    if (answer->body_size < BODY_BYTES_KEPT)
        text_put(answer->body + answer->body_size,
                 (struct text){piece.data, MIN(piece.size, BODY_BYTES_KEPT - answer->body_size)});
    answer->body_size += piece.size;
    return answer->body_size <= BODY_BYTES_READ_MAX;
}

static struct text kept_body(const struct answer *answer)
{
    return (struct text){answer->body, MIN(answer->body_size, BODY_BYTES_KEPT)};
}

/* Stars the secret out, even where the body was cut off in the middle of it. */
static void hide(struct answer *answer, struct text secret)
{
    size_t kept = kept_body(answer).size;
    for (size_t at = 0; secret.size >= HIDDEN_BYTES_MIN && at + HIDDEN_BYTES_MIN <= kept; at++) {
        size_t size = MIN(secret.size, kept - at);
        if (memcmp(answer->body + at, secret.data, size) == 0)
            memset(answer->body + at, '*', size);
    }
}

static void hide_credentials(struct answer *answer, struct text url)
{
    struct buffer credentials = {0};
    url_credentials(url, &credentials);
    struct text pair = buffer_text(&credentials);
    const char *colon = memchr(pair.data, ':', pair.size);
    if (colon) {
        char basic[2 * URL_BYTES_MAX];
        EVP_EncodeBlock((unsigned char *)basic, (const unsigned char *)pair.data, (int)pair.size);
        size_t user_size = (size_t)(colon - pair.data);
        hide(answer, text_of(basic));
        hide(answer, (struct text){colon + 1, pair.size - user_size - 1});
        hide(answer, (struct text){pair.data, user_size});
    }
    if (credentials.failed)
        answer->body_size = 0;
    buffer_deinit(&credentials);
}

/* Piece by piece, since a page may escape or leave out what stands between them. */
static void hide_pieces(struct answer *answer, struct text text, const char *separators)
{
    for (size_t start = 0, end = 0; end <= text.size; end++) {
        if (end < text.size && !strchr(separators, text.data[end]))
            continue;
        if (end - start >= PIECE_BYTES_MIN)
            hide(answer, (struct text){text.data + start, end - start});
        start = end + 1;
    }
}

static void hide_path_and_query(struct answer *answer, const char *url)
{
    const char *host = url + strcspn(url, "/");
    host += strspn(host, "/");
    hide_pieces(answer, text_of(host + strcspn(host, "/?")), "/?&=");
}

/* The scheme of "Bearer abc" and a media type are no secrets, and help to understand an error. */
static void hide_header_values(struct answer *answer, struct text headers)
{
    for (struct header header; header_take(&headers, &header);) {
        if (text_equal_nocase(header.name, TEXT("Content-Type")))
            continue;
        const char *space = memrchr(header.value.data, ' ', header.value.size);
        if (!text_equal_nocase(header.name, TEXT("Authorization")))
            hide(answer, header.value);
        hide(answer, text_after(header.value, space ? (size_t)(space + 1 - header.value.data) : 0));
        hide_pieces(answer, header.value, " \t,;=\"\\/&<>");
    }
}

static void hide_signing_secrets(struct answer *answer)
{
    const struct text prefix = TEXT(SECRET_PREFIX);
    char *end = answer->body + kept_body(answer).size;
    char *at = answer->body;
    while ((at = memmem(at, (size_t)(end - at), prefix.data, prefix.size)))
        for (at += prefix.size; at < end && (g_ascii_isalnum(*at) || *at == '+' || *at == '/');)
            *at++ = '*';
}

/* The start of the text as one line of UTF-8, in which all that cannot be shown is a "?". */
static void add_excerpt(struct buffer *out, struct text text)
{
    size_t start = buffer_size(out);
    bool needs_space = false;
    for (size_t at = 0, size; at < text.size; at += size) {
        gunichar letter = g_utf8_get_char_validated(text.data + at, (gssize)(text.size - at));
        bool is_valid = g_unichar_validate(letter);
        size = is_valid ? (size_t)g_unichar_to_utf8(letter, NULL) : 1;
        if (is_valid && g_unichar_isspace(letter)) {
            needs_space = buffer_size(out) > start;
            continue;
        }
        if (at >= EXCERPT_BYTES_MAX) {
            buffer_add(out, TEXT("..."));
            return;
        }
        if (needs_space)
            buffer_add(out, TEXT(" "));
        needs_space = false;
        bool is_shown = is_valid && g_unichar_isprint(letter);
        buffer_add(out, is_shown ? (struct text){text.data + at, size} : TEXT("?"));
    }
}

static void describe_status(struct answer *answer, struct transfer *transfer)
{
    /* Error pages like to repeat the request. */
    hide_credentials(answer, transfer->call.url);
    hide_path_and_query(answer, transfer->call.url.data);
    hide_header_values(answer, transfer->target->headers);
    hide_header_values(answer, transfer->call.headers);
    hide_signing_secrets(answer);

    buffer_printf(&transfer->error, "HTTP %ld%s%s", answer->status,
                  answer->status / 100 == 3 ? " (redirects are not followed)" : "",
                  answer->body_size > 0 ? ": " : "");
    add_excerpt(&transfer->error, kept_body(answer));
}

static enum webhook_verdict verdict_of(long status)
{
    if (status / 100 == 2)
        return WEBHOOK_DONE;
    if (status == 410)
        return WEBHOOK_GONE;
    if (status < 200 || status == 408 || status == 429 || status >= 500)
        return WEBHOOK_OUTAGE;
    return WEBHOOK_REJECTED;
}

void answer_judge(struct answer *answer, struct transfer *transfer)
{
    transfer->verdict = verdict_of(answer->status);
    transfer->status = answer->status < 200 ? 0 : (uint16_t)answer->status;
    if (transfer->verdict == WEBHOOK_DONE)
        return;
    if (answer->status < 200) {
        add_excerpt(&transfer->error, text_of(answer->cause));
        return;
    }
    transfer->retry_after_us = CLAMP(answer->retry_after_s, 0, RETRY_AFTER_S_MAX) * US_PER_S;
    describe_status(answer, transfer);
}
