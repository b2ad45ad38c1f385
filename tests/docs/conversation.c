#include "tests/docs/conversation.h"

#include "tests/support/delayqd.h"
#include "tests/support/fake_clock.h"
#include "tests/support/scratch.h"
#include "tests/support/wire.h"

#include <stdlib.h>

#define GENERATED_ID "\\b0[0-9A-Z]{11,}\\b"
#define DUE_MS "\\b[0-9]{13}\\b"
#define TIMESTAMP "[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,}Z"

enum { QUIET_US = 40000, NUDGE_US = 10000 };

struct conversation {
    const char *path;
    int line_number;
    struct fake_clock clock;
    struct delayqd daemon;
    struct wire *wire;
    GHashTable *real_ids; /* by the ids that the page shows */
    bool payload_is_next;
};

static void start(struct conversation *talk)
{
    delayqd_start(&talk->daemon);
    talk->wire = wire_open(talk->daemon.port);
}

/* The kernel's timers do not follow the fake clock, so a daemon that is left alone oversleeps. */
static void nudge(const struct conversation *talk)
{
    struct wire *other = wire_open(talk->daemon.port);
    wire_ask(other, "OK", "PING");
    wire_close(other);
}

static void expect_nothing_more(struct conversation *talk)
{
    nudge(talk);
    const struct wire_job *job = wire_job_by(talk->wire, steady_now_us() + QUIET_US);
    require(!job, "%s:%d: job %s came before this line, and is not shown", talk->path,
            talk->line_number, job->id);
    require(g_queue_is_empty(&talk->wire->replies), "%s:%d: a reply before this line is not shown",
            talk->path, talk->line_number);
}

static char *with_real_ids(const struct conversation *talk, const char *line)
{
    GString *text = g_string_new(line);
    GHashTableIter ids;
    g_hash_table_iter_init(&ids, talk->real_ids);
    for (void *shown, *real; g_hash_table_iter_next(&ids, &shown, &real);)
        g_string_replace(text, shown, real, 0);
    return g_string_free(text, false);
}

static bool has_shape(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_ANCHORED, 0);
}

static void compare(struct conversation *talk, const char *shown, const char *real)
{
    /* Splitting keeps what it splits at, in the odd places. */
    g_auto(GStrv) parts =
        g_regex_split_simple("(\\.\\.\\.|" GENERATED_ID "|" DUE_MS "|" TIMESTAMP ")", shown, 0, 0);
    g_autoptr(GString) pattern = g_string_new("^");
    const char *new_id = NULL;
    for (int i = 0; parts[i]; i++) {
        const char *known = g_hash_table_lookup(talk->real_ids, parts[i]);
        g_autofree char *literal = g_regex_escape_string(known ? known : parts[i], -1);
        if (i % 2 == 0 || known)
            g_string_append(pattern, literal);
        else if (g_str_equal(parts[i], "..."))
            g_string_append(pattern, ".*");
        else if (has_shape(DUE_MS, parts[i]))
            g_string_append(pattern, DUE_MS);
        else if (has_shape(TIMESTAMP, parts[i]))
            g_string_append(pattern, TIMESTAMP);
        else {
            g_string_append(pattern, new_id ? "[0-9A-Za-z]+" : "([0-9A-Za-z]+)");
            new_id = new_id ? new_id : parts[i];
        }
    }
    g_string_append_c(pattern, '$');

    g_autoptr(GRegex) regex = g_regex_new(pattern->str, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    require(g_regex_match(regex, real, 0, &match),
            "%s:%d shows\n  %s\nbut the daemon sent\n  %.2000s", talk->path, talk->line_number,
            shown, real);
    if (new_id)
        g_hash_table_insert(talk->real_ids, g_strdup(new_id), g_match_info_fetch(match, 1));
}

static char *next_job_line(struct conversation *talk)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (!wire_job_by(talk->wire, steady_now_us() + NUDGE_US)) {
        require(steady_now_us() < deadline_us, "%s:%d: no job came", talk->path, talk->line_number);
        nudge(talk);
    }
    const struct wire_job *job = talk->wire->job;
    return g_strdup_printf("JOB %ld %s %s %ld %ld %zu%s%s", job->tag, job->queue, job->id,
                           job->due_ms, job->attempt, job->size, *job->meta ? " " : "", job->meta);
}

static void hear(struct conversation *talk, const char *shown)
{
    if (talk->payload_is_next) {
        talk->payload_is_next = false;
        compare(talk, shown, talk->wire->job->payload);
    } else if (g_str_has_prefix(shown, "JOB ")) {
        g_autofree char *real = next_job_line(talk);
        talk->payload_is_next = true;
        compare(talk, shown, real);
    } else {
        compare(talk, shown, wire_expect(talk->wire, "*"));
    }
}

static long seconds_later(const char *comment)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("([0-9]+) (second|minute|hour|day)s? later", comment, 0, 0);
    if (g_strv_length(parts) < 3)
        return 0;
    char unit = parts[2][0];
    return strtol(parts[1], NULL, 10) * (unit == 'd'   ? 86400
                                         : unit == 'h' ? 3600
                                         : unit == 'm' ? 60
                                                       : 1);
}

static void follow_comment(struct conversation *talk, const char *comment)
{
    bool restarts = strstr(comment, "restarts") != NULL;
    long seconds = seconds_later(comment);
    if (!restarts && !seconds)
        return;
    expect_nothing_more(talk);
    if (restarts) {
        delayqd_kill(&talk->daemon);
        wire_close(talk->wire);
    }
    fake_clock_step(&talk->clock, seconds);
    if (restarts)
        start(talk);
}

/* Runs the lines after `first`, and returns the index of the closing fence. */
static int run_block(const char *path, char **lines, int first)
{
    struct conversation talk = {.path = path,
                                .clock = fake_clock_create(FAKE_ALL_CLOCKS),
                                .real_ids =
                                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    talk.daemon.variables = talk.clock.variables;
    start(&talk);
    int index = first + 1;
    for (; lines[index] && !g_str_has_prefix(lines[index], "```"); index++) {
        const char *line = lines[index];
        talk.line_number = index + 1;
        if (g_str_has_prefix(line, "> ")) {
            g_autofree char *command = with_real_ids(&talk, line + 2);
            wire_send(talk.wire, "%s", command);
        } else if (g_str_has_prefix(line, "< ")) {
            hear(&talk, line + 2);
        } else {
            require(line[0] == '#' || line[0] == '\0', "%s:%d starts with none of > < #", path,
                    talk.line_number);
            follow_comment(&talk, line);
        }
    }
    require(lines[index], "%s:%d: the block has no end", path, first + 1);
    talk.line_number = index + 1;
    expect_nothing_more(&talk);
    wire_close(talk.wire);
    delayqd_stop(&talk.daemon);
    g_hash_table_unref(talk.real_ids);
    return index;
}

int run_conversations(const char *path)
{
    g_autofree char *page = file_contents(path, NULL);
    g_auto(GStrv) lines = g_strsplit(page, "\n", 0);
    int count = 0;
    for (int index = 0; lines[index]; index++) {
        if (g_str_equal(lines[index], "```delayq")) {
            index = run_block(path, lines, index);
            count++;
        }
    }
    return count;
}
