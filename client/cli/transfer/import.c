#include "client/cli/transfer/job_line.h"
#include "client/cli/transfer/lines.h"
#include "client/cli/transfer/settings.h"
#include "client/cli/transfer/tally.h"
#include "client/cli/transfer/transfer.h"
#include "client/lib/decode.h"
#include "client/lib/system.h"
#include "protocol/names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    IN_FLIGHT_MAX = 16384,
    /* A file that starts with this many lines that are not JSON is of some other kind. */
    FOREIGN_LINES_MAX = 10,
};

struct importer {
    struct delayq *client;
    struct lines lines;
    struct job_line job;
    struct tally tally;
    uint64_t in_flight[IN_FLIGHT_MAX]; /* a ring of the line numbers of unanswered jobs */
    uint64_t sent, answered;
    bool saw_object;
    uint64_t header_line; /* of an export whose end has not come yet, or 0 */
    int64_t jobs_since_header;
};

static void on_restored(void *context, const struct delayq_reply *reply)
{
    struct importer *importer = context;
    tally_reply(&importer->tally, importer->in_flight[importer->answered++ % IN_FLIGHT_MAX], reply);
}

static void await_replies(struct importer *importer, size_t pending_max)
{
    while (delayq_pending(importer->client) > pending_max)
        delayq_poll(importer->client, -1);
}

static void reject(struct importer *importer, const char *why)
{
    tally_bad_line(&importer->tally, importer->lines.number, why);
}

static void stop(struct importer *importer, const char *why)
{
    struct delayq_reply reply;
    reply_set(&reply, DELAYQ_INVALID, "%s", why);
    await_replies(importer, 0);
    tally_stop(&importer->tally, importer->lines.number, &reply);
}

static void send_job(struct importer *importer)
{
    struct refusal refusal;
    struct delayq_command command;
    if (!job_line_command(&importer->job, &command, &refusal)) {
        reject(importer, refusal.message);
        return;
    }
    await_replies(importer, IN_FLIGHT_MAX - 1);
    enum delayq_status status = DELAYQ_BUSY;
    while (!importer->tally.stopped_at_line &&
           (status = delayq_send(importer->client, &command, on_restored, importer)) == DELAYQ_BUSY)
        delayq_poll(importer->client, -1);
    if (status == DELAYQ_OK)
        importer->in_flight[importer->sent++ % IN_FLIGHT_MAX] = importer->lines.number;
    else if (status == DELAYQ_NO_MEMORY)
        out_of_memory();
    else if (status == DELAYQ_INVALID)
        reject(importer, delayq_error(importer->client));
}

/* Without its settings, a queue's jobs could go to the wrong place: so a failure stops it all. */
static void take_settings(struct importer *importer, json_t *line)
{
    struct tally *tally = &importer->tally;
    struct text queue = json_text(json_object_get(line, "queue"));
    json_t *settings = json_object_get(line, "settings");
    struct refusal refusal;
    if (!queue_name_check(queue, &refusal)) {
        stop(importer, refusal.message);
        return;
    }
    if (!json_is_object(settings) || json_object_size(line) != 2) {
        stop(importer, "a line of settings is {\"queue\":\"name\",\"settings\":{...}}");
        return;
    }
    struct delayq_reply reply;
    enum settings_outcome outcome = settings_import(importer->client, queue.data, settings, &reply);
    tally->settings_applied += outcome == SETTINGS_APPLIED;
    tally->settings_kept += outcome == SETTINGS_KEPT;
    if (outcome == SETTINGS_KEPT)
        tally_note(tally, importer->lines.number, "%s keeps its own settings, which differ",
                   queue.data);
    if (outcome == SETTINGS_FAILED)
        tally_stop(tally, importer->lines.number, &reply);
}

static void check_last_export_ended(struct importer *importer)
{
    if (!importer->header_line)
        return;
    importer->tally.cut_short = true;
    tally_note(&importer->tally, importer->lines.number,
               "the export is cut short: it lacks its last line, {\"end\":true,...}, so jobs may "
               "be missing");
}

static void take_header(struct importer *importer, const json_t *line)
{
    check_last_export_ended(importer);
    importer->header_line = importer->lines.number;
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
        tally_note(&importer->tally, importer->lines.number,
                   "the export had %" PRId64 " jobs, of which %" PRId64 " were found here",
                   json_member(line, "jobs"), importer->jobs_since_header);
    importer->header_line = 0;
    importer->jobs_since_header = 0;
}

static void take_object(struct importer *importer, json_t *line)
{
    struct refusal refusal;
    if (json_object_get(line, "delayq_export")) {
        take_header(importer, line);
    } else if (json_is_true(json_object_get(line, "end"))) {
        take_trailer(importer, line);
    } else if (json_object_get(line, "settings")) {
        take_settings(importer, line);
    } else {
        importer->jobs_since_header++;
        if (job_line_read(&importer->job, line, &refusal))
            send_job(importer);
        else
            reject(importer, refusal.message);
    }
}

static void reject_as_not_json(struct importer *importer, struct text line, const char *fault)
{
    struct refusal refusal;
    if (text_starts_with(line, TEXT("\x1F\x8B"))) {
        stop(importer, "the file is compressed. Use: gunzip <FILE | delayq import");
        return;
    }
    if (!text_is_utf8(line) || memchr(line.data, '\0', line.size))
        refuse(&refusal, ERROR_SYNTAX, "this is not UTF-8 text: save the file as UTF-8");
    else
        refuse(&refusal, ERROR_SYNTAX, "not one JSON object on one line: %s", fault);
    reject(importer, refusal.message);
    if (memmem(line.data, line.size, "\"settings\":", strlen("\"settings\":")))
        stop(importer, "the jobs that follow need the settings on this line");
    if (!importer->saw_object && importer->tally.bad_lines == FOREIGN_LINES_MAX)
        stop(importer, "this is not JSON Lines. `jq -c` turns indented JSON into it, and "
                       "`jq -c '.[]'` an array");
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
    json_t *json =
        json_loadb(line.data, line.size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    importer->saw_object |= json_is_object(json);
    if (json_is_object(json))
        take_object(importer, json);
    else
        reject_as_not_json(importer, line, json ? "it is an array; see `jq -c '.[]'`" : error.text);
    json_decref(json);
}

/* Jobs go on flowing while a slow pipe has nothing to read. */
static void refill(struct importer *importer)
{
    struct pollfd watched[] = {{.fd = importer->lines.fd, .events = POLLIN}, {0}};
    do {
        struct delayq_wait wait = delayq_wait_for(importer->client);
        watched[1] = pollfd_of(wait);
        poll(watched, 2, wait.timeout_ms);
        delayq_step(importer->client);
    } while (!watched[0].revents && !importer->tally.stopped_at_line);
    if (importer->tally.stopped_at_line)
        return;
    lines_fill(&importer->lines);
    progress_show(&importer->tally.progress, importer->lines.bytes_read,
                  (int64_t)importer->answered);
}

static void take_all_lines(struct importer *importer)
{
    struct tally *tally = &importer->tally;
    struct text line;
    for (enum line_result result; !tally->stopped_at_line &&
                                  (result = lines_next(&importer->lines, &line)) != LINE_NO_MORE;) {
        if (result == LINE_STARVED)
            refill(importer);
        else if (result == LINE_TOO_LONG)
            reject(importer, "the line is longer than any job can be");
        else
            take_line(importer, line);
    }
    await_replies(importer, 0);
    if (tally->stopped_at_line)
        return;
    if (importer->lines.error || (!importer->saw_object && !tally->bad_lines)) {
        tally->cut_short = true;
        tally_note(tally, importer->lines.number + 1, "%s",
                   importer->lines.error ? strerror(importer->lines.error)
                                         : "it is empty, which no whole export is");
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
        struct importer importer = {.client = invocation->client,
                                    .lines.fd = fd,
                                    .tally = {.name = from_stdin ? "stdin" : path,
                                              .progress = progress_start(status.st_size)}};
        take_all_lines(&importer);
        code = tally_finish(&importer.tally, invocation->format);
        job_line_deinit(&importer.job);
        lines_deinit(&importer.lines);
    }
    close(fd);
    return code;
}
