#include "client/cli/output/human.h"
#include "client/cli/output/progress.h"
#include "client/cli/transfer/destination.h"
#include "client/cli/transfer/transfer.h"
#include "client/load/scan.h"
#include "protocol/json_scan.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

struct exporter {
    struct invocation *invocation;
    struct destination destination;
    bool to_terminal;
    struct progress progress;
    struct buffer lines; /* at most a page */
    struct buffer page;  /* that has come, and is not in `lines` yet */
    json_t *done;        /* the queues written, if several arguments could name one twice */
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

static struct text take_value(struct text *rest)
{
    struct text value = {rest->data, json_value_size(*rest)};
    *rest = text_after(*rest, value.size);
    return value;
}

static bool add_jobs(struct exporter *exporter, struct text *rest)
{
    for (struct text job; (job = take_value(rest)).size; scan_prefix(rest, TEXT(","))) {
        add_json_line(&exporter->lines, job, exporter->to_terminal);
        exporter->jobs++;
    }
    return scan_prefix(rest, TEXT("]"));
}

static bool add_page(struct exporter *exporter, struct text rest)
{
    bool has_jobs = false;
    if (!scan_prefix(&rest, TEXT("{")))
        return false;
    do {
        struct text name = take_value(&rest);
        if (text_equal(name, TEXT("\"jobs\"")) && scan_prefix(&rest, TEXT(":["))) {
            has_jobs = exporter->has_settings && add_jobs(exporter, &rest);
        } else if (scan_prefix(&rest, TEXT(":"))) {
            struct text value = take_value(&rest);
            if (text_equal(name, TEXT("\"settings\"")) && !exporter->has_settings)
                add_settings(exporter, value);
        }
    } while (scan_prefix(&rest, TEXT(",")));
    return has_jobs && text_equal(rest, TEXT("}"));
}

/* It is the last member, so the next page can be asked for before this one is gone through. */
static bool take_cursor(struct exporter *exporter, struct text page)
{
    const char *comma = page.size ? memrchr(page.data, ',', page.size) : NULL;
    struct text rest = text_after(page, comma ? (size_t)(comma - page.data) : page.size);
    struct text cursor = scan_prefix(&rest, TEXT(",\"next\":")) ? take_value(&rest) : TEXT("");
    if (!text_starts_with(cursor, TEXT("\"")))
        return text_equal(cursor, TEXT("null"));
    buffer_printf(&exporter->after, "after=%.*s", (int)cursor.size - 2, cursor.data + 1);
    return true;
}

static void refuse_page(struct exporter *exporter)
{
    exporter->code = complain(EXIT_FAILED, "the server's answer is not a page of DUMP");
}

static void on_page(void *context, const struct delayq_reply *reply)
{
    struct exporter *exporter = context;
    struct text page = {reply->json, reply->json_size};
    if (exporter->code != EXIT_DONE)
        return;
    if (reply->status != DELAYQ_OK) {
        progress_hide(&exporter->progress);
        exporter->code = report(reply);
    } else if (take_cursor(exporter, page)) {
        buffer_add(&exporter->page, page);
    } else {
        refuse_page(exporter);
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
    if (exporter->code == EXIT_DONE && !destination_write(&exporter->destination, lines))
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
        /* A step reads before it sends, so this cannot bring the next page. */
        if (exporter->code == EXIT_DONE && buffer_size(&exporter->after))
            ask_for_page(exporter);
        if (exporter->code == EXIT_DONE && !add_page(exporter, contents_of(&exporter->page)))
            refuse_page(exporter);
        buffer_take(&exporter->page, buffer_size(&exporter->page));
        write_lines(exporter);
        if (exporter->code == EXIT_DONE)
            progress_show(&exporter->progress, exporter->jobs, exporter->jobs);
    } while (delayq_pending(client));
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
    buffer_deinit(&exporter.page);
    buffer_deinit(&exporter.after);
    json_decref(exporter.done);
    return exporter.code;
}
