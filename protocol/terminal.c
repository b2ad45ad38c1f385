#include "protocol/terminal.h"

#include "protocol/reply.h"

#include <arpa/telnet.h>
#include <sys/param.h>

enum { CTRL_D = 0x04, SUBNEGOTIATION_BYTES_MAX = 256 };

#define UTF8_MARK TEXT("\xEF\xBB\xBF")
#define DO_TIMING_MARK TEXT("\xFF\xFD\x06")
#define WILL_TIMING_MARK TEXT("\xFF\xFB\x06")
#define SUBNEGOTIATION_END TEXT("\xFF\xF0")
#define TLS_HANDSHAKE TEXT("\x16\x03")

enum noise noise_check_encoding(struct text input)
{
    if (!noise_may_start(input.data[0]) || input.data[0] == '\n' || input.data[0] == CTRL_D)
        return NOISE_NONE;
    if (input.size < 2)
        return NOISE_INCOMPLETE;
    /* A web page can put bytes of its choice into a handshake, as it can into a request. */
    if (text_starts_with(input, TLS_HANDSHAKE))
        return NOISE_CLOSE;
    if (!text_starts_with(input, TEXT("\xFF\xFE")) && !text_starts_with(input, TEXT("\xFE\xFF")))
        return NOISE_NONE;
    return NOISE_UTF16;
}

static enum noise take(struct buffer *input, size_t size)
{
    if (buffer_size(input) < size)
        return NOISE_INCOMPLETE;
    buffer_take(input, size);
    return NOISE_TAKEN;
}

static enum noise take_subnegotiation(struct buffer *input)
{
    struct text text = buffer_text(input), mark = SUBNEGOTIATION_END;
    const char *end =
        memmem(text.data, MIN(text.size, SUBNEGOTIATION_BYTES_MAX), mark.data, mark.size);
    if (end)
        return take(input, (size_t)(end - text.data) + mark.size);
    return text.size < SUBNEGOTIATION_BYTES_MAX ? NOISE_INCOMPLETE : NOISE_NONE;
}

static enum noise take_telnet_command(struct buffer *input, struct buffer *replies)
{
    struct text text = buffer_text(input);
    if (text.size < 2)
        return NOISE_INCOMPLETE;
    unsigned char command = (unsigned char)text.data[1];
    if (command == xEOF)
        return NOISE_CLOSE;
    if (command < xEOF || command == IAC)
        return NOISE_NONE;
    if (command == SB)
        return take_subnegotiation(input);
    /* After Ctrl-C, telnet hides all output until this is answered (RFC 860). */
    if (text_starts_with(text, DO_TIMING_MARK))
        buffer_add(replies, WILL_TIMING_MARK);
    return take(input, command >= WILL ? 3 : 2);
}

enum noise noise_take(struct buffer *input, struct buffer *replies)
{
    struct text text = buffer_text(input);
    if (text.data[0] == CTRL_D)
        return NOISE_CLOSE;
    if ((unsigned char)text.data[0] == IAC)
        return take_telnet_command(input, replies);
    if (text_starts_with(text, UTF8_MARK) || text_starts_with(UTF8_MARK, text))
        return take(input, UTF8_MARK.size);
    return NOISE_NONE;
}

bool text_ends_in_interrupt(struct text text)
{
    if (text.size < INTERRUPT_BYTES)
        return false;
    text = text_after(text, text.size - INTERRUPT_BYTES);
    unsigned char command = (unsigned char)text.data[1];
    return (unsigned char)text.data[0] == IAC &&
           (command == IP || command == SUSP || command == BREAK || command == ABORT) &&
           text_equal(text_after(text, 2), DO_TIMING_MARK);
}
