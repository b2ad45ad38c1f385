/* A connection's bytes mean the same however they are split, what is held of them is bounded, and
 * a real engine answers each command exactly once. The first byte chooses the splits; the
 * engine is slow, so it runs only when that is odd. */

#include "protocol/commands.h"
#include "protocol/names.h"
#include "protocol/reader.h"
#include "tests/fuzz/jig.h"
#include "tests/fuzz/targets.h"

struct account {
    struct buffer text; /* each request and refusal */
    size_t requests, replies_owed;
    bool has_quit;
};

static void add_text(struct buffer *out, struct text text)
{
    buffer_add_number(out, (int64_t)text.size);
    buffer_add(out, text);
}

static void add_request(struct buffer *out, const struct request *request)
{
    struct error err;
    must(!request->queue.size || request->queue_is_prefix ||
         queue_name_check(request->queue, &err));
    must(!request->id.size || job_id_check(request->id, &err));
    must(request->payload.size <= JIG_PAYLOAD_BYTES_MAX);
    must(!(request->given & ~command_specs[request->verb].options));
    buffer_printf(out, "%d %d %d %lld %lx %lx ", request->verb, request->queue_is_prefix,
                  request->when.kind, (long long)request->when.us, request->given,
                  request->cleared);
    add_text(out, request->queue);
    add_text(out, request->id);
    add_text(out, request->payload);
    add_text(out, request->words);
    for (enum option_name option = OPTION_ID + 1; option < OPTION_COUNT; option++)
        if (option_is_text(option))
            add_text(out, request_text(request, option));
        else
            buffer_add_number(out, request_number(request, option, 0));
}

static struct account read_all(struct text bytes, uint8_t cuts)
{
    struct account account = {0};
    struct reader reader = {.payload_bytes_max = JIG_PAYLOAD_BYTES_MAX};
    struct buffer input = {0};
    for (enum read_result result = READ_MORE; result != READ_CLOSE;) {
        if (result == READ_MORE) {
            must(buffer_size(&input) <= LINE_BYTES_MAX + JIG_PAYLOAD_BYTES_MAX + 4);
            buffer_add(&input, input_piece(&bytes, cuts));
        }
        struct request request;
        size_t before = buffer_size(&account.text);
        result = reader_next(&reader, &input, !bytes.size, &request, &account.text);
        bool is_owed = result == READ_REQUEST || buffer_size(&account.text) > before;
        account.replies_owed += is_owed && !account.has_quit;
        if (result == READ_REQUEST) {
            add_request(&account.text, &request);
            account.requests++;
            account.has_quit |= request.verb == VERB_QUIT;
        }
    }
    buffer_deinit(&input);
    return account;
}

static size_t count_replies(struct text bytes)
{
    struct jig jig;
    jig_init(&jig);
    must(jig_start(&jig));
    while (bytes.size) {
        const char *end = memchr(bytes.data, '\n', bytes.size);
        struct text line = {bytes.data, end ? (size_t)(end - bytes.data) + 1 : bytes.size};
        bytes = text_after(bytes, line.size);
        jig_send(&jig, line, !bytes.size);
        jig_pass_time(&jig, (int64_t)(line.size % 4) * US_PER_S);
    }
    must(session_phase(jig.session) == SESSION_FINISHED);
    jig_finish(&jig);
    return jig.replies;
}

int fuzz_commands(const uint8_t *data, size_t size)
{
    struct text bytes = {(const char *)data, size};
    uint8_t cuts = (uint8_t)input_number(&bytes, 1);
    struct account whole = read_all(bytes, 0), split = read_all(bytes, cuts);
    must(text_equal(buffer_text(&whole.text), buffer_text(&split.text)));
    /* Telnet's own commands get answers that are not replies. */
    if (cuts % 2 && whole.requests && !memchr(bytes.data, 0xff, bytes.size))
        must(count_replies(bytes) == whole.replies_owed);
    buffer_deinit(&whole.text);
    buffer_deinit(&split.text);
    return 0;
}
