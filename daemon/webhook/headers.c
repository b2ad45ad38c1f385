#include "daemon/webhook/headers.h"

#include "protocol/headers.h"
#include "protocol/names.h"

#include <glib.h>

#define CONTENT_TYPE TEXT("Content-Type")

static bool looks_like_json(struct text payload)
{
    const char *first = payload.data;
    const char *end = payload.data + payload.size;
    while (first < end && g_ascii_isspace(*first))
        first++;
    while (first < end && g_ascii_isspace(end[-1]))
        end--;
    return first < end && ((*first == '{' && end[-1] == '}') || (*first == '[' && end[-1] == ']'));
}

static struct text media_type(const struct transfer *transfer)
{
    struct text payload = transfer->call.payload;
    if (transfer->call.type.size > 0)
        return transfer->call.type;
    struct header given;
    if ((header_find(transfer->call.headers, CONTENT_TYPE, &given) && given.value.size &&
         target_allows_header(transfer->target, CONTENT_TYPE)) ||
        (header_find(transfer->target->headers, CONTENT_TYPE, &given) && given.value.size))
        return given.value;
    if (transfer->call.method == METHOD_GET)
        return TEXT(""); /* libcurl then sends none */
    if (!text_is_utf8(payload))
        return TEXT("application/octet-stream");
    return looks_like_json(payload) ? TEXT("application/json") : TEXT("text/plain; charset=utf-8");
}

/* Percent-encodes all but printable ASCII: receivers disagree on what other bytes mean, and a
 * line end would start a new header. `%` is encoded only where the receiver is to decode. */
static void add_encoded(struct buffer *lines, struct text value, bool is_decoded)
{
    static const char hex[] = "0123456789ABCDEF";
    char *room = buffer_reserve(lines, 3 * value.size);
    if (!room)
        return;
    char *end = room;
    for (size_t i = 0; i < value.size; i++) {
        unsigned char byte = (unsigned char)value.data[i];
        if (byte >= ' ' && byte <= '~' && !(byte == '%' && is_decoded)) {
            *end++ = (char)byte;
        } else {
            *end++ = '%';
            *end++ = hex[byte >> 4];
            *end++ = hex[byte & 0xf];
        }
    }
    lines->end += (size_t)(end - room);
}

static bool add_signatures(struct buffer *lines, const struct transfer *transfer, int64_t now_s)
{
    buffer_add(lines, TEXT("\0webhook-timestamp: "));
    size_t start = buffer_size(lines);
    buffer_add_number(lines, now_s);
    struct text timestamp = {buffer_text(lines).data + start, buffer_size(lines) - start};

    char signatures[SIGNATURES_BYTES_MAX];
    if (!signer_sign(transfer->target->signer, transfer->call.webhook_id, timestamp,
                     transfer->call.payload, signatures))
        return false;
    buffer_add(lines, TEXT("\0webhook-signature: "));
    buffer_add(lines, text_of(signatures));
    return true;
}

/* `target` may be NULL, and otherwise says which of them go. */
static void add_given(struct buffer *lines, struct text given, const struct target *target)
{
    for (struct header header; header_take(&given, &header);) {
        if (text_equal_nocase(header.name, CONTENT_TYPE) ||
            (target && !target_allows_header(target, header.name)))
            continue;
        buffer_add(lines, TEXT("\0"));
        buffer_add(lines, header.name);
        /* libcurl drops "Name:", and sends "Name;" as an empty header. */
        buffer_add(lines, header.value.size ? TEXT(": ") : TEXT(";"));
        buffer_add(lines, header.value);
    }
}

static bool link_lines(struct headers *headers)
{
    struct buffer *nodes = &headers->nodes;
    buffer_take(nodes, buffer_size(nodes));
    const char *end = headers->lines.memory + headers->lines.end;
    for (char *line = headers->lines.memory; line < end; line += strlen(line) + 1) {
        struct curl_slist node = {line, NULL};
        buffer_add(nodes, BYTES_OF(node));
    }
    headers->list = (struct curl_slist *)nodes->memory;
    for (size_t i = 1; i < buffer_size(nodes) / sizeof *headers->list; i++)
        headers->list[i - 1].next = &headers->list[i];
    return !nodes->failed;
}

bool headers_write(struct headers *headers, const struct transfer *transfer, int64_t now_s)
{
    const struct webhook_call *call = &transfer->call;
    struct buffer *lines = &headers->lines;
    buffer_take(lines, buffer_size(lines));

    /* Each line starts with the terminator of the one before. */
    buffer_add(lines, TEXT("Content-Type: "));
    add_encoded(lines, media_type(transfer), false);
    buffer_add(lines, TEXT("\0webhook-id: "));
    buffer_add(lines, call->webhook_id);
    bool is_signed = add_signatures(lines, transfer, now_s);
    buffer_add(lines, TEXT("\0delayq-queue: "));
    add_encoded(lines, call->queue, true);
    buffer_add(lines, TEXT("\0delayq-id: "));
    add_encoded(lines, call->id, true);
    buffer_add(lines, TEXT("\0delayq-due: "));
    buffer_add_number(lines, call->due_ms);
    buffer_add(lines, TEXT("\0delayq-attempt: "));
    buffer_add_number(lines, call->attempt);
    add_given(lines, transfer->target->headers, NULL);
    add_given(lines, call->headers, transfer->target);
    /* This stops libcurl from waiting for a 100 Continue before a large body. */
    buffer_add(lines, TEXT("\0Expect:\0"));
    if (is_signed && !lines->failed && link_lines(headers))
        return true;
    headers_deinit(headers);
    return false;
}

void headers_deinit(struct headers *headers)
{
    buffer_deinit(&headers->lines);
    buffer_deinit(&headers->nodes);
}
