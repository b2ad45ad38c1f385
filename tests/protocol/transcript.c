#include "tests/protocol/transcript.h"

#include "protocol/commands.h"
#include "protocol/names.h"
#include "protocol/reader.h"

#include <check.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

uint64_t seeded_below(uint64_t *seed, uint64_t bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*seed ^ *seed >> 32) % bound;
}

static void add_field(struct buffer *out, const char *name, struct text text)
{
    buffer_printf(out, " %s<", name);
    buffer_add_printable(out, text);
    buffer_add(out, TEXT(">"));
}

static void add_option(struct buffer *out, const struct request *request, enum option_name option)
{
    const struct option_spec *spec = &option_specs[option];
    const union value *value = &request->options[option];
    if (request->cleared & OPTION_BIT(option))
        buffer_printf(out, " %s=default", spec->name.data);
    else if (spec->kind == KIND_TEXT || spec->kind == KIND_DURATIONS)
        add_field(out, spec->name.data, value->text);
    else if (spec->kind == KIND_RATE)
        buffer_printf(out, " rate=%" PRId64 "/%" PRId64, value->rate.count, value->rate.per_us);
    else
        buffer_printf(out, " %s=%" PRId64, spec->name.data, value->number);
}

static void add_request(struct buffer *out, struct request *request)
{
    static const char *const kinds[] = {"", "delay", "instant", "local", "clock", "today", "dead"};
    buffer_add(out, command_specs[request->verb].name);
    if (request->queue.size || request->queue_is_prefix)
        add_field(out, request->queue_is_prefix ? "starting" : "", request->queue);
    if (request->id.size)
        add_field(out, "id", request->id);
    for (enum option_name option = OPTION_ID + 1; option < OPTION_COUNT; option++)
        if (request_has(request, option))
            add_option(out, request, option);
    if (request->verb == VERB_HELP)
        add_field(out, "topic", request->words);
    else
        for (struct lease_name name; lease_name_take(&request->words, &name);)
            buffer_printf(out, " #%" PRIu64, name.tag);
    if (request->when.kind != WHEN_ABSENT)
        buffer_printf(out, " %s=%" PRId64, kinds[request->when.kind], request->when.us);
    if (request->payload.size)
        add_field(out, "", request->payload);
    buffer_add(out, TEXT("\n"));
}

char *transcript_of(struct text input, struct feeding feeding)
{
    struct reader reader = {.payload_bytes_max = feeding.payload_bytes_max
                                                     ? feeding.payload_bytes_max
                                                     : PAYLOAD_BYTES_DEFAULT};
    struct buffer held = {0}, out = {0};
    enum read_result result = READ_MORE;
    while (input.size && result == READ_MORE) {
        size_t size = input.size;
        if (feeding.piece_bytes_max)
            size = 1 + seeded_below(&feeding.seed, MIN(size, feeding.piece_bytes_max));
        buffer_add(&held, (struct text){input.data, size});
        input = text_after(input, size);
        do {
            struct request request;
            result = reader_next(&reader, &held, feeding.ends && !input.size, &request, &out);
            if (result == READ_REQUEST)
                add_request(&out, &request);
        } while (result == READ_REQUEST || result == READ_HANDLED);
        if (result == READ_MORE &&
            buffer_size(&held) > LINE_BYTES_MAX + reader.payload_bytes_max + sizeof "\r\n\r\n")
            ck_abort_msg("the reader holds %zu bytes", buffer_size(&held));
    }
    if (result == READ_CLOSE)
        buffer_add(&out, TEXT("CLOSE\n"));
    char *transcript = strndup(buffer_text(&out).data, buffer_size(&out));
    buffer_deinit(&held);
    buffer_deinit(&out);
    return transcript;
}

static bool matches(const char *pattern, const char *text)
{
    for (; *pattern != '*'; pattern++, text++) {
        text += *text == '\r';
        if (*pattern != *text)
            return false;
        if (!*pattern)
            return true;
    }
    for (; !matches(pattern + 1, text); text++)
        if (!*text || *text == '\n')
            return false;
    return true;
}

void transcript_expect(struct text input, struct feeding feeding, const char *expected)
{
    for (feeding.piece_bytes_max = 0; feeding.piece_bytes_max <= 1; feeding.piece_bytes_max++) {
        char *got = transcript_of(input, feeding);
        ck_assert_msg(matches(expected, got), "for %s\nexpected:\n%.600s\ngot:\n%.900s",
                      EXCERPT(input), expected, got);
        free(got);
    }
}
