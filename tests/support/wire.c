#include "tests/support/wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { READ_BYTES = 64 * 1024, ASK_AGAIN_US = 2000, JOB_WORDS = 7 };

#define FORMATTED(name, format)                                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    g_autofree char *(name) = g_strdup_vprintf(format, arguments);                                 \
    va_end(arguments)

struct wire *wire_try_open(int port)
{
    struct wire *wire = g_new0(struct wire, 1);
    wire->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (connect(wire->socket, (struct sockaddr *)&address, sizeof address) != 0) {
        wire_close(wire);
        return NULL;
    }
    setsockopt(wire->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return wire;
}

struct wire *wire_open(int port)
{
    struct wire *wire = wire_try_open(port);
    require(wire, "cannot connect to port %d: %s", port, g_strerror(errno));
    return wire;
}

void wire_close(struct wire *wire)
{
    close(wire->socket);
    buffer_deinit(&wire->input);
    g_queue_clear_full(&wire->replies, g_free);
    g_queue_clear_full(&wire->jobs, g_free);
    g_free(wire->reply);
    g_free(wire->job);
    json_decref(wire->json);
    g_free(wire);
}

static long number_of(const char *word)
{
    gint64 number = 0;
    require(g_ascii_string_to_signed(word, 10, G_MININT64, G_MAXINT64, &number, NULL),
            "a JOB frame has \"%s\" in place of a number", word);
    return number;
}

/* Returns how many bytes of `rest` the frame took, or 0 if they have not all come. */
static size_t take_job(struct wire *wire, const char *line, struct text rest)
{
    g_auto(GStrv) words = g_strsplit(line, " ", JOB_WORDS + 1);
    require(g_strv_length(words) >= JOB_WORDS && (!words[JOB_WORDS] || *words[JOB_WORDS] == '{'),
            "a malformed frame: %.600s", line);
    size_t size = (size_t)number_of(words[6]);
    if (rest.size < size + 2)
        return 0;
    require(memcmp(rest.data + size, "\r\n", 2) == 0, "no CRLF after the payload of %s", line);

    const char *meta = words[JOB_WORDS] ? words[JOB_WORDS] : "";
    struct wire_job *job = g_malloc0(sizeof *job + size + 1 + strlen(meta) + 1);
    job->meta = memcpy(job->payload + size + 1, meta, strlen(meta));
    job->tag = number_of(words[1]);
    g_strlcpy(job->queue, words[2], sizeof job->queue);
    g_strlcpy(job->id, words[3], sizeof job->id);
    job->due_ms = number_of(words[4]);
    job->attempt = number_of(words[5]);
    job->received_us = steady_now_us();
    job->replies_before = wire->reply_count;
    job->size = size;
    memcpy(job->payload, rest.data, size);
    g_queue_push_tail(&wire->jobs, job);
    return size + 2;
}

static bool take_frame(struct wire *wire)
{
    struct text input = buffer_text(&wire->input);
    const char *end = memchr(input.data, '\n', input.size);
    if (!end)
        return false;
    size_t size = (size_t)(end - input.data) + 1;
    require(size >= 2 && end[-1] == '\r', "a line ends without CR, after \"%s\"", wire->last_sent);
    g_autofree char *line = g_strndup(input.data, size - 2);
    if (g_str_has_prefix(line, "JOB ")) {
        size_t taken = take_job(wire, line, (struct text){end + 1, input.size - size});
        if (!taken)
            return false;
        size += taken;
    } else {
        g_queue_push_tail(&wire->replies, g_steal_pointer(&line));
        wire->reply_count++;
    }
    buffer_take(&wire->input, size);
    return true;
}

/* False when the deadline or the end of the connection came first. */
static bool receive(struct wire *wire, int64_t deadline_us)
{
    struct pollfd readable = {.fd = wire->socket, .events = POLLIN};
    if (wire->ended || !poll_until(&readable, 1, deadline_us))
        return false;
    ssize_t size = recv(wire->socket, buffer_reserve(&wire->input, READ_BYTES), READ_BYTES, 0);
    wire->ended = size <= 0;
    if (wire->ended)
        return false;
    wire->input.end += (size_t)size;
    while (take_frame(wire))
        continue;
    return true;
}

void wire_write(struct wire *wire, struct text bytes)
{
    snprintf(wire->last_sent, sizeof wire->last_sent, "%.*s",
             (int)MIN(bytes.size, sizeof wire->last_sent - 1), bytes.data);
    wire->last_sent[strcspn(wire->last_sent, "\r\n")] = '\0';
    while (bytes.size > 0 && !wire->ended) {
        struct pollfd ready = {.fd = wire->socket, .events = POLLIN | POLLOUT};
        require(poll_until(&ready, 1, steady_now_us() + PATIENCE_US),
                "the daemon does not read \"%s\"", wire->last_sent);
        ssize_t sent = send(wire->socket, bytes.data, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0)
            bytes = (struct text){bytes.data + sent, bytes.size - (size_t)sent};
        else
            receive(wire, 0);
    }
}

static void send_line(struct wire *wire, const char *command)
{
    g_autofree char *line = g_strconcat(command, "\r\n", NULL);
    wire_write(wire, text_of(line));
}

void wire_send(struct wire *wire, const char *format, ...)
{
    FORMATTED(command, format);
    send_line(wire, command);
}

const char *wire_reply_or_end(struct wire *wire)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (g_queue_is_empty(&wire->replies) && !wire->ended)
        require(receive(wire, deadline_us) || wire->ended, "nothing came after \"%s\"",
                wire->last_sent);
    g_free(wire->reply);
    wire->reply = g_queue_pop_head(&wire->replies);
    return wire->reply;
}

const char *wire_expect(struct wire *wire, const char *pattern)
{
    const char *reply = wire_reply_or_end(wire);
    require(reply && g_pattern_match_simple(pattern, reply),
            "after \"%s\": expected \"%.600s\", got \"%.2000s\"", wire->last_sent, pattern,
            reply ? reply : "(the end of the connection)");
    return reply;
}

void wire_expect_end(struct wire *wire)
{
    const char *reply = wire_reply_or_end(wire);
    require(!reply, "after \"%s\": expected the end of the connection, got \"%.2000s\"",
            wire->last_sent, reply);
}

const char *wire_ask(struct wire *wire, const char *pattern, const char *format, ...)
{
    FORMATTED(command, format);
    send_line(wire, command);
    return wire_expect(wire, pattern);
}

const char *wire_await(struct wire *wire, const char *pattern, const char *format, ...)
{
    FORMATTED(command, format);
    for (int64_t deadline_us = steady_now_us() + PATIENCE_US; steady_now_us() < deadline_us;) {
        if (g_pattern_match_simple(pattern, wire_ask(wire, "*", "%s", command)))
            return wire->reply;
        pass_time_until(steady_now_us() + ASK_AGAIN_US);
    }
    return wire_ask(wire, pattern, "%s", command);
}

json_t *wire_json(struct wire *wire, const char *format, ...)
{
    FORMATTED(command, format);
    const char *reply = wire_ask(wire, "OK {*}", "%s", command);
    json_error_t error;
    json_decref(wire->json);
    wire->json = json_loads(reply + strlen("OK "), JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    require(wire->json, "after \"%s\": %s in %.2000s", wire->last_sent, error.text, reply);
    return wire->json;
}

const struct wire_job *wire_job_by(struct wire *wire, int64_t deadline_us)
{
    while (g_queue_is_empty(&wire->jobs) && receive(wire, deadline_us))
        continue;
    g_free(wire->job);
    wire->job = g_queue_pop_head(&wire->jobs);
    return wire->job;
}

const struct wire_job *wire_job(struct wire *wire)
{
    const struct wire_job *job = wire_job_by(wire, steady_now_us() + PATIENCE_US);
    require(job, "no job came after \"%s\"%s", wire->last_sent,
            wire->ended ? ": the connection ended" : "");
    return job;
}

long member_number(const json_t *object, const char *name)
{
    const json_t *member = json_object_get(object, name);
    require(json_is_integer(member), "no number \"%s\" in %.2000s", name, json_dumps(object, 0));
    return (long)json_integer_value(member);
}

const char *member_string(const json_t *object, const char *name)
{
    const json_t *member = json_object_get(object, name);
    require(json_is_string(member), "no string \"%s\" in %.2000s", name, json_dumps(object, 0));
    return json_string_value(member);
}
