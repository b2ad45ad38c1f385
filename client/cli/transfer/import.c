#include "client/cli/transfer/job_sender.h"
#include "client/cli/transfer/records.h"
#include "client/cli/transfer/settings.h"
#include "client/cli/transfer/transfer.h"
#include "client/lib/decode.h"
#include "client/lib/system.h"
#include "protocol/names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that starts with this many lines that are not JSON is of some other kind. */
enum { FOREIGN_LINES_MAX = 10 };

struct importer {
    struct delayq *client;
    struct records records;
    struct job_line job;
    struct job_sender sender;
    struct summary summary;
    bool saw_object;
    uint64_t header_line; /* of an export whose end has not come yet, or 0 */
    int64_t jobs_since_header;
};

static uint64_t line_number(const struct importer *importer)
{
    return importer->records.lines.number;
}

static void reject(struct importer *importer, const char *why)
{
    summary_bad_line(&importer->summary, line_number(importer), why);
}

static void stop(struct importer *importer, const char *why)
{
    struct delayq_reply reply;
    reply_set(&reply, DELAYQ_INVALID, "%s", why);
    job_sender_flush(&importer->sender);
    summary_stop(&importer->summary, line_number(importer), &reply);
}

static void send_job(struct importer *importer)
{
    job_sender_send(&importer->sender, &importer->job, line_number(importer));
}

/* Without its settings, a queue's jobs could go to the wrong place: so a failure stops it all. */
static void take_settings(struct importer *importer, json_t *line)
{
    struct summary *summary = &importer->summary;
    struct text queue = json_text(json_object_get(line, "queue"));
    json_t *settings = json_object_get(line, "settings");
    struct error err;
    if (!queue_name_check(queue, &err)) {
        stop(importer, err.message);
        return;
    }
    if (!json_is_object(settings) || json_object_size(line) != 2) {
        stop(importer, "a line of settings is {\"queue\":\"name\",\"settings\":{...}}");
        return;
    }
    job_sender_release(&importer->sender);
    struct delayq_reply reply;
    enum settings_outcome outcome =
        settings_import(importer->client, queue.data, settings, summary->dry_run, &reply);
    summary->settings_applied += outcome == SETTINGS_APPLIED;
    summary->settings_kept += outcome == SETTINGS_KEPT;
    if (outcome == SETTINGS_KEPT)
        summary_note(summary, line_number(importer), "%s keeps its own settings, which differ",
                     queue.data);
    if (outcome == SETTINGS_FAILED)
        summary_stop(summary, line_number(importer), &reply);
}

static void check_last_export_ended(struct importer *importer)
{
    if (!importer->header_line)
        return;
    importer->summary.cut_short = true;
    summary_note(&importer->summary, line_number(importer),
                 "the export is cut short: it lacks its last line, {\"end\":true,...}, so jobs may "
                 "be missing");
}

static void take_header(struct importer *importer, const json_t *line)
{
    check_last_export_ended(importer);
    importer->header_line = line_number(importer);
    importer->jobs_since_header = 0;
    double version = json_number_value(json_object_get(line, "delayq_export"));
    if (version > EXPORT_VERSION)
        stop(importer, "this export needs a newer delayq than " DELAYQ_VERSION);
    else if (version < 1)
        stop(importer, "\"delayq_export\" must be the number of the format's version");
}

/* People remove lines on purpose, so a difference is no failure. */
static void take_trailer(struct importer *importer, const json_t *line)
{
    if (json_member(line, "jobs") > importer->jobs_since_header)
        summary_note(&importer->summary, line_number(importer),
                     "the export had %" PRId64 " jobs, of which %" PRId64 " were found here",
                     json_member(line, "jobs"), importer->jobs_since_header);
    importer->header_line = 0;
    importer->jobs_since_header = 0;
}

static void take_object(struct importer *importer, json_t *line)
{
    struct error err;
    if (json_object_get(line, "delayq_export")) {
        take_header(importer, line);
    } else if (json_is_true(json_object_get(line, "end"))) {
        take_trailer(importer, line);
    } else if (json_object_get(line, "settings")) {
        take_settings(importer, line);
    } else {
        importer->jobs_since_header++;
        if (job_line_read(&importer->job, line, &err))
            send_job(importer);
        else
            reject(importer, err.message);
    }
}

static void reject_as_not_json(struct importer *importer, struct text line, const char *fault)
{
    struct error err;
    if (text_starts_with(line, TEXT("\x1F\x8B"))) {
        stop(importer, "the file is compressed. Use: gunzip <FILE | delayq import");
        return;
    }
    if (!text_is_utf8(line) || memchr(line.data, '\0', line.size))
        error_set(&err, ERROR_SYNTAX, "this is not UTF-8 text: save the file as UTF-8");
    else
        error_set(&err, ERROR_SYNTAX, "not one JSON object on one line: %s", fault);
    reject(importer, err.message);
    if (memmem(line.data, line.size, "\"settings\":", strlen("\"settings\":")))
        stop(importer, "the jobs that follow need the settings on this line");
    if (!importer->saw_object && importer->summary.bad_lines == FOREIGN_LINES_MAX)
        stop(importer, "this is neither JSON Lines nor a JSON array of jobs");
}

static void take_line(struct importer *importer, struct text line)
{
    while (line.size && (line.data[line.size - 1] == ' ' || line.data[line.size - 1] == '\t'))
        line.size--;
    if (!line.size)
        return;
    if (job_line_read_plain(&importer->job, line)) {
        importer->saw_object = true;
        importer->jobs_since_header++;
        send_job(importer);
        return;
    }
    json_error_t error;
    json_t *json = json_loadb(line.data, line.size, RECORD_JSON_FLAGS, &error);
    importer->saw_object |= json_is_object(json);
    if (json_is_object(json))
        take_object(importer, json);
    else
        reject_as_not_json(importer, line, json ? "it is an array" : error.text);
    json_decref(json);
}

/* Jobs go on flowing while a slow pipe has nothing to read. */
static void refill(struct importer *importer)
{
    struct pollfd watched[] = {{.fd = importer->records.lines.fd, .events = POLLIN}, {0}};
    job_sender_release(&importer->sender);
    if (importer->summary.stopped_at_line)
        return;
    do {
        struct delayq_wait wait = delayq_wait_for(importer->client);
        watched[1] = pollfd_of(wait);
        poll(watched, 2, wait.timeout_ms);
        delayq_step(importer->client);
    } while (!watched[0].revents && !importer->summary.stopped_at_line);
    if (importer->summary.stopped_at_line)
        return;
    lines_fill(&importer->records.lines);
    progress_show(&importer->summary.progress, importer->records.lines.bytes_read,
                  (int64_t)importer->summary.imported);
}

static void take_value(struct importer *importer, json_t *value)
{
    importer->saw_object |= json_is_object(value);
    if (json_is_object(value))
        take_object(importer, value);
    else
        reject(importer, "a job is a JSON object, and this is not");
    json_decref(value);
}

static void stop_at_broken_value(struct importer *importer, const json_error_t *error)
{
    struct error err;
    if (json_error_code(error) == json_error_invalid_utf8)
        error_set(&err, ERROR_SYNTAX, "this is not UTF-8 text: save the file as UTF-8");
    else
        error_set(&err, ERROR_SYNTAX, "this is not JSON: %s", error->text);
    stop(importer, err.message);
}

static void take_all_records(struct importer *importer)
{
    struct summary *summary = &importer->summary;
    struct record record;
    do {
        records_next(&importer->records, &record);
        if (record.kind == RECORD_LINE)
            take_line(importer, record.line);
        else if (record.kind == RECORD_VALUE)
            take_value(importer, record.value);
        else if (record.kind == RECORD_STARVED)
            refill(importer);
        else if (record.kind == RECORD_TOO_LONG)
            reject(importer, "the line is longer than any job can be");
        else if (record.kind == RECORD_BROKEN)
            stop_at_broken_value(importer, &record.error);
    } while (!summary->stopped_at_line && record.kind != RECORD_NO_MORE);
}

static void check_whole(struct importer *importer)
{
    struct summary *summary = &importer->summary;
    const struct records *records = &importer->records;
    job_sender_flush(&importer->sender);
    if (summary->stopped_at_line)
        return;
    bool is_empty = records->layout == LAYOUT_LINES && !importer->saw_object && !summary->bad_lines;
    const char *fault = records->lines.error ? strerror(records->lines.error)
                        : records->open_arrays > 0
                            ? "the array is cut short, so jobs may be missing"
                        : is_empty ? "it is empty, which no whole export is"
                                   : NULL;
    if (fault) {
        summary->cut_short = true;
        summary_note(summary, line_number(importer) + (records->layout == LAYOUT_LINES), "%s",
                     fault);
    } else {
        check_last_export_ended(importer);
    }
}

enum exit_code run_import(struct invocation *invocation)
{
    const char *path = invocation->words[0];
    bool from_stdin = !path || strcmp(path, "-") == 0;
    if (!path && isatty(STDIN_FILENO))
        return complain(EXIT_USAGE, "name the file to import, or pipe it in");
    int fd = from_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return complain(EXIT_USAGE, "cannot open %s: %s", path, strerror(errno));
    struct stat status = {0};
    fstat(fd, &status);

    struct delayq_reply reply;
    delayq_call(invocation->client, &(struct delayq_command){.verb = "PING"}, &reply);
    enum exit_code code = report(&reply);
    if (code == EXIT_DONE) {
        struct importer importer = {
            .client = invocation->client,
            .records.lines.fd = fd,
            .sender = {.client = invocation->client, .summary = &importer.summary},
            .summary = {.name = from_stdin ? "stdin" : path,
                        .dry_run = invocation->flags[FLAG_DRY_RUN],
                        .progress = progress_start(status.st_size)}};
        take_all_records(&importer);
        check_whole(&importer);
        code = summary_finish(&importer.summary, invocation->format);
        job_line_deinit(&importer.job);
        job_sender_deinit(&importer.sender);
        lines_deinit(&importer.records.lines);
    }
    close(fd);
    return code;
}
