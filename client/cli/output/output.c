#include "client/cli/output/output.h"

#include "protocol/names.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

enum { NOTICE_BYTES_MAX = 4096 };

bool can_redraw(int fd)
{
    const char *terminal = getenv("TERM");
    return isatty(fd) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static bool takes_colour(void)
{
    const char *refused = getenv("NO_COLOR");
    return !(refused && *refused) && can_redraw(STDOUT_FILENO);
}

void add_styled(struct buffer *out, enum style style, struct text text)
{
    static const char *const codes[] = {[STYLE_BOLD] = "1",
                                        [STYLE_DIM] = "2",
                                        [STYLE_GOOD] = "32",
                                        [STYLE_NOTABLE] = "33",
                                        [STYLE_BAD] = "31"};
    bool coloured = style != STYLE_NONE && takes_colour();
    if (coloured)
        buffer_printf(out, "\033[%sm", codes[style]);
    buffer_add_printable(out, text);
    if (coloured)
        buffer_add(out, TEXT("\033[0m"));
}

void add_json_line(struct buffer *out, struct text json, bool for_terminal)
{
    const unsigned char *bytes = (const unsigned char *)json.data;
    size_t added = 0;
    for (size_t i = 0; for_terminal && i < json.size; i++) {
        bool is_c1 = bytes[i] == 0xC2 && i + 1 < json.size && bytes[i + 1] < 0xA0;
        if (is_c1 || bytes[i] == 0x7F) {
            buffer_add(out, (struct text){json.data + added, i - added});
            i += is_c1;
            buffer_printf(out, "\\u%04x", bytes[i]);
            added = i + 1;
        }
    }
    buffer_add(out, (struct text){json.data + added, json.size - added});
    buffer_add(out, TEXT("\n"));
}

void add_json(struct buffer *out, json_t *value)
{
    char *json = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(10));
    add_json_line(out, text_of(json ? json : "null"), isatty(STDOUT_FILENO));
    free(json);
    json_decref(value);
}

void print_json(json_t *value)
{
    struct buffer out = {0};
    add_json(&out, value);
    print_buffer(&out);
}

void print_buffer(struct buffer *out)
{
    struct text text = contents_of(out);
    fwrite(text.data, 1, text.size, stdout);
    buffer_deinit(out);
}

__attribute__((format(printf, 2, 0))) static void
add_notice_from(struct buffer *out, const char *format, va_list arguments)
{
    char message[NOTICE_BYTES_MAX], room[NOTICE_BYTES_MAX];
    vsnprintf(message, sizeof message, format, arguments);
    buffer_add(out, TEXT("delayq: "));
    buffer_add_printable(out, text_without_credentials(text_of(message), room, sizeof room));
    buffer_add(out, TEXT("\n"));
}

void add_notice(struct buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_notice_from(out, format, arguments);
    va_end(arguments);
}

enum exit_code complain(enum exit_code code, const char *format, ...)
{
    struct buffer out = {0};
    va_list arguments;
    va_start(arguments, format);
    add_notice_from(&out, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fputs(string_of(&out), stderr);
    buffer_deinit(&out);
    return code;
}

void out_of_memory(void)
{
    fputs("delayq: out of memory\n", stderr);
    exit(EXIT_FAILED);
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        out_of_memory();
    return memory;
}

char *reserve(struct buffer *buffer, size_t size)
{
    char *room = buffer_reserve(buffer, size);
    if (!room)
        out_of_memory();
    return room;
}

struct text contents_of(const struct buffer *buffer)
{
    if (buffer->failed)
        out_of_memory();
    return buffer_text(buffer);
}

const char *string_of(struct buffer *buffer)
{
    char *end = buffer_reserve(buffer, 1);
    if (end)
        *end = '\0';
    return contents_of(buffer).data;
}

struct text json_text(const json_t *string)
{
    const char *data = json_string_value(string);
    return data ? (struct text){data, json_string_length(string)} : TEXT("");
}

int64_t json_member(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}
