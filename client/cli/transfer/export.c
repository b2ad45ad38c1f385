#include "client/cli/output/human.h"
#include "client/cli/output/progress.h"
#include "client/cli/transfer/destination.h"
#include "client/cli/transfer/transfer.h"
#include "client/lib/json_tokens.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { TOKENS_AT_FIRST = 1024 };

struct exporter {
    struct invocation *invocation;
    struct destination destination;
    bool to_terminal;
    struct progress progress;
    struct buffer lines;  /* at most a page */
    struct buffer tokens; /* of a page */
    json_t *done;         /* the queues written, if several arguments could name one twice */
    int64_t queues, jobs;

    const char *queue;
    bool has_settings;
    struct buffer after; /* the option that asks for the queue's next page; empty after its last */
    enum exit_code code;
};

static void add_settings(struct exporter *exporter, struct text settings)
{
    json_t *name = json_string(exporter->queue);
    char *quoted = json_dumps(name, JSON_ENCODE_ANY);
    struct buffer line = {0};
    buffer_printf(&line, "{\"queue\":%s,\"settings\":%.*s}", quoted, TEXT_ARGS(settings));
    add_json_line(&exporter->lines, contents_of(&line), exporter->to_terminal);
    buffer_deinit(&line);
    free(quoted);
    json_decref(name);
    exporter->has_settings = true;
    exporter->queues++;
}

/* The number of tokens, or a negative number if the page is not JSON. */
static int tokenize_page(struct exporter *exporter, struct text page, const jsmntok_t **tokens)
{
    jsmn_parser parser;
    jsmn_init(&parser);
    for (size_t room = TOKENS_AT_FIRST;; room *= 2) {
        /* The parser goes on where it ran out of room, so the tokens so far must be kept. */
        exporter->tokens.end = parser.toknext * sizeof(jsmntok_t);
        reserve(&exporter->tokens, room * sizeof(jsmntok_t) - exporter->tokens.end);
        jsmntok_t *all = (jsmntok_t *)exporter->tokens.memory;
        int count = jsmn_parse(&parser, page.data, page.size, all, (unsigned)room);
        *tokens = all;
        if (count != JSMN_ERROR_NOMEM)
            return count;
    }
}

static bool add_page(struct exporter *exporter, struct text page)
{
    const jsmntok_t *tokens;
    int count = tokenize_page(exporter, page, &tokens), jobs = -1;
    bool has_next = false;
    for (int i = 1; i + 1 < count; i++) {
        if (tokens[i].parent != 0)
            continue;
        struct text name = token_text(page, &tokens[i]), value = token_text(page, &tokens[i + 1]);
        if (text_equal(name, TEXT("settings")) && !exporter->has_settings)
            add_settings(exporter, value);
        if (text_equal(name, TEXT("jobs")) && tokens[i + 1].type == JSMN_ARRAY)
            jobs = i + 1;
        has_next |= text_equal(name, TEXT("next"));
        if (text_equal(name, TEXT("next")) && tokens[i + 1].type == JSMN_STRING)
            buffer_printf(&exporter->after, "after=%.*s", TEXT_ARGS(value));
    }
    if (!exporter->has_settings || !has_next || jobs < 0)
        return false;
    for (int i = jobs + 1; i < count; i++)
        if (tokens[i].parent == jobs)
            add_json_line(&exporter->lines, token_text(page, &tokens[i]), exporter->to_terminal);
    exporter->jobs += tokens[jobs].size;
    return true;
}

static void on_page(void *context, const struct delayq_reply *reply)
{
    struct exporter *exporter = context;
    if (exporter->code != EXIT_DONE)
        return;
    if (reply->status != DELAYQ_OK) {
        progress_hide(&exporter->progress);
        exporter->code = report(reply);
    } else if (!add_page(exporter, (struct text){reply->json, reply->json_size})) {
        exporter->code = complain(EXIT_FAILED, "the server's answer is not a page of DUMP");
    }
}

static void ask_for_page(struct exporter *exporter)
{
    char limit[32];
    snprintf(limit, sizeof limit, "limit=%d", PAGE_SIZE_MAX);
    const char *options[] = {
        limit, buffer_size(&exporter->after) ? string_of(&exporter->after) : NULL, NULL};
    struct delayq_command command = {.verb = "DUMP", .queue = exporter->queue, .options = options};
    enum delayq_status status =
        delayq_send(exporter->invocation->client, &command, on_page, exporter);
    buffer_deinit(&exporter->after);
    if (status != DELAYQ_OK)
        exporter->code = report_unsent(exporter->invocation, status);
    delayq_step(exporter->invocation->client);
}

static enum exit_code complain_of_writing(struct exporter *exporter)
{
    const char *path = exporter->invocation->flags[FLAG_OUTPUT], *cause = strerror(errno);
    progress_hide(&exporter->progress);
    return complain(EXIT_FAILED, "cannot write %s: %s", path ? path : "the export", cause);
}

static void write_lines(struct exporter *exporter)
{
    struct text lines = contents_of(&exporter->lines);
    if (exporter->code == EXIT_DONE &&
        fwrite(lines.data, 1, lines.size, exporter->destination.stream) != lines.size)
        exporter->code = complain_of_writing(exporter);
    buffer_take(&exporter->lines, lines.size);
}

/* The server makes the next page while this one is written. */
static void export_queue(struct exporter *exporter, const char *queue)
{
    if (json_object_get(exporter->done, queue))
        return;
    json_object_set_new(exporter->done, queue, json_true());
    exporter->queue = queue;
    exporter->has_settings = false;
    struct delayq *client = exporter->invocation->client;
    ask_for_page(exporter);
    do {
        while (delayq_pending(client))
            delayq_poll(client, -1);
        if (exporter->code == EXIT_DONE && buffer_size(&exporter->after))
            ask_for_page(exporter);
        write_lines(exporter);
        if (exporter->code == EXIT_DONE)
            progress_show(&exporter->progress, exporter->jobs, exporter->jobs);
    } while (delayq_pending(client) ||
             (exporter->code == EXIT_DONE && buffer_size(&exporter->after)));
}

static enum exit_code export_each(void *context, json_t *queues)
{
    struct exporter *exporter = context;
    for (size_t i = 0; i < json_array_size(queues) && exporter->code == EXIT_DONE; i++)
        export_queue(exporter, json_text(json_object_get(json_array_get(queues, i), "name")).data);
    return exporter->code;
}

static void export_pattern(struct exporter *exporter, const char *pattern)
{
    size_t size = strlen(pattern);
    if (!size || pattern[size - 1] != '*') {
        export_queue(exporter, pattern);
        return;
    }
    struct buffer prefix = {0};
    buffer_add(&prefix, (struct text){pattern, size - 1});
    const char *options[OPTION_COUNT] = {[OPTION_PREFIX] = size > 1 ? string_of(&prefix) : NULL};
    struct pager pager = {.verb = "QUEUES",
                          .member = "queues",
                          .options = options,
                          .limit = INT64_MAX,
                          .take = export_each,
                          .context = exporter};
    exporter->code = page_through(exporter->invocation->client, &pager);
    buffer_deinit(&prefix);
}

/* For the progress bar: the jobs in the one queue that was named, or in all. 0 if not known. */
static int64_t count_jobs(const struct invocation *invocation)
{
    static const char *const states[] = {"waiting", "ready", "leased", "dead", "retained"};
    struct delayq_reply reply;
    struct delayq_command command = {.verb = "STATS", .queue = invocation->words[0]};
    if (invocation->word_count > 1 ||
        delayq_call(invocation->client, &command, &reply) != DELAYQ_OK)
        return 0;
    json_t *stats = json_loadb(reply.json, reply.json_size, 0, NULL);
    int64_t count = 0;
    for (size_t i = 0; i < sizeof states / sizeof *states; i++)
        count += json_member(stats, states[i]);
    json_decref(stats);
    return count;
}

static void print_summary(const struct exporter *exporter)
{
    bool stdout_is_free = exporter->destination.is_draft;
    if (stdout_is_free && exporter->invocation->format == FORMAT_JSON)
        print_json(json_pack("{sI sI}", "queues", (json_int_t)exporter->queues, "jobs",
                             (json_int_t)exporter->jobs));
    else if (stdout_is_free || isatty(STDERR_FILENO))
        fprintf(stdout_is_free ? stdout : stderr, "Exported %s from %s\n",
                human_amount(exporter->jobs, "job").string,
                human_amount(exporter->queues, "queue").string);
}

enum exit_code run_export(struct invocation *invocation)
{
    struct exporter exporter = {.invocation = invocation};
    if (!destination_open(&exporter.destination, invocation->flags[FLAG_OUTPUT]))
        return complain_of_writing(&exporter);
    exporter.to_terminal = isatty(fileno(exporter.destination.stream));
    exporter.done = invocation->word_count > 1 ? json_object() : NULL;
    if (!exporter.to_terminal && can_redraw(STDERR_FILENO))
        exporter.progress = progress_start(count_jobs(invocation));

    buffer_printf(&exporter.lines, "{\"delayq_export\":%d}\n", EXPORT_VERSION);
    if (invocation->word_count == 0)
        export_pattern(&exporter, "*");
    for (char **pattern = invocation->words; *pattern && exporter.code == EXIT_DONE; pattern++)
        export_pattern(&exporter, *pattern);
    buffer_printf(&exporter.lines, "{\"end\":true,\"queues\":%" PRId64 ",\"jobs\":%" PRId64 "}\n",
                  exporter.queues, exporter.jobs);
    write_lines(&exporter);

    progress_hide(&exporter.progress);
    if (exporter.code != EXIT_DONE)
        destination_abandon(&exporter.destination);
    else if (!destination_finish(&exporter.destination))
        exporter.code = complain_of_writing(&exporter);
    else
        print_summary(&exporter);
    buffer_deinit(&exporter.lines);
    buffer_deinit(&exporter.tokens);
    buffer_deinit(&exporter.after);
    json_decref(exporter.done);
    return exporter.code;
}
