#include "bench/harness/talk.h"

#include "client/load/scan.h"

struct talk *talk_open(struct load_target *target)
{
    struct talk *talk = g_new0(struct talk, 1);
    if (load_driver_init(&talk->driver, target) && load_driver_connect(&talk->driver, &talk->link))
        return talk;
    talk_close(talk);
    return NULL;
}

void talk_close(struct talk *talk)
{
    load_driver_deinit(&talk->driver);
    g_free(talk->line);
    g_free(talk);
}

bool talk_expect(struct talk *talk, const char *pattern)
{
    struct text rest = buffer_text(&talk->link.input), line;
    for (talk->driver.progressed = true; !scan_line(&rest, &line);
         rest = buffer_text(&talk->link.input))
        if (!load_driver_turn(&talk->driver))
            return false;
    g_free(talk->line);
    talk->line = g_strndup(line.data, line.size);
    scan_commit(&talk->link.input, rest);
    return g_pattern_match_simple(pattern, talk->line) ||
           load_unexpected(&talk->link, pattern, line);
}

bool talk_ask(struct talk *talk, const char *pattern, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    buffer_add(&talk->link.output, text_of(line));
    buffer_add(&talk->link.output, TEXT("\r\n"));
    return talk_expect(talk, pattern);
}
