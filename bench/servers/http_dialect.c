#include "bench/servers/http_dialect.h"

#include "client/load/scan.h"

void http_add_request(struct buffer *out, struct text command)
{
    buffer_printf(out, "%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n",
                  command.size ? "POST /command" : "GET /metrics", command.size);
    buffer_add(out, command);
}

bool http_take_answer(struct load_link *link, struct text *body)
{
    struct text rest = buffer_text(&link->input), line;
    if (!scan_line(&rest, &line))
        return false;
    if (!text_starts_with(line, TEXT("HTTP/1.1 20")))
        return load_unexpected(link, "a success", line);
    uint64_t size = 0;
    while (line.size) {
        if (scan_prefix(&line, TEXT("Content-Length: ")))
            scan_number(&line, &size);
        if (!scan_line(&rest, &line))
            return false;
    }
    if (rest.size < size)
        return false;
    *body = (struct text){rest.data, size};
    scan_commit(&link->input, text_after(rest, size));
    return true;
}

static void request(struct load_link *link, enum load_action action, const struct load_job *job)
{
    struct load_link command = {0};
    load_delayq.request(&command, action, job);
    http_add_request(&link->output, buffer_text(&command.output));
    buffer_deinit(&command.output);
}

static bool reply(struct load_link *link, enum load_action action, const struct load_job *job)
{
    (void)action;
    struct text body = {0};
    if (!http_take_answer(link, &body))
        return false;
    struct text rest = body;
    return (scan_prefix(&rest, TEXT("{\"id\":\"")) && scan_prefix(&rest, job->id)) ||
           load_unexpected(link, "its id", body);
}

const struct load_dialect http_dialect = {.request = request, .reply = reply};
