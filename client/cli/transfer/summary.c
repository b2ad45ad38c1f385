#include "client/cli/transfer/summary.h"

#include "client/cli/output/human.h"

#include <inttypes.h>
#include <stdarg.h>

void summary_note(struct summary *summary, uint64_t line, const char *format, ...)
{
    char message[2 * ERROR_BYTES_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    progress_hide(&summary->progress);
    complain(EXIT_FAILED, "%s, line %" PRIu64 ": %s", summary->name, line, message);
}

void summary_bad_line(struct summary *summary, uint64_t line, const char *why)
{
    summary->bad_lines++;
    summary_note(summary, line, "%s", why);
}

void summary_stop(struct summary *summary, uint64_t line, const struct delayq_reply *why)
{
    if (!summary->stopped_at_line) {
        summary->stopped_at_line = line;
        summary->stop = *why;
    }
}

/* A server that is full, or will not serve us, would refuse every other line too. */
static bool is_fault_of_line(const struct delayq_reply *reply)
{
    return reply->status == DELAYQ_REFUSED &&
           (is_users_mistake(reply) ||
            (strcmp(reply->code, "denied") == 0 && !strstr(reply->message, "token")));
}

void summary_reply(struct summary *summary, uint64_t line, const struct delayq_reply *reply)
{
    summary->unknown += reply->status == DELAYQ_UNKNOWN;
    summary->ended[reply->ended] += reply->status == DELAYQ_EXISTS;
    if (reply->status == DELAYQ_OK)
        summary->imported++;
    else if (reply->status == DELAYQ_EXISTS)
        summary->existed++;
    else if (is_fault_of_line(reply))
        summary_bad_line(summary, line, reply->message);
    else
        summary_stop(summary, line, reply);
}

static void print_endings(const struct summary *summary)
{
    const char *before = " (ended, and will not fire: ";
    for (enum delayq_ending ending = DELAYQ_ENDED_DONE; ending <= DELAYQ_ENDED_PURGED; ending++) {
        if (summary->ended[ending]) {
            printf("%s%s %s", before, human_count(summary->ended[ending]).string,
                   delayq_ending_text(ending));
            before = ", ";
        }
    }
    if (*before == ',')
        putchar(')');
}

static void print_object(const struct summary *summary, bool complete)
{
    json_t *ended = json_object();
    for (enum delayq_ending ending = DELAYQ_ENDED_DONE; ending <= DELAYQ_ENDED_PURGED; ending++)
        json_object_set_new(ended, delayq_ending_text(ending),
                            json_integer(summary->ended[ending]));
    print_json(json_pack(
        "{sI sI sI sI sI sI so so* sb}", "imported", (json_int_t)summary->imported, "existed",
        (json_int_t)summary->existed, "bad_lines", (json_int_t)summary->bad_lines, "unknown",
        (json_int_t)summary->unknown, "settings_applied", (json_int_t)summary->settings_applied,
        "settings_kept", (json_int_t)summary->settings_kept, "ended", ended, "due_at_once",
        summary->dry_run ? json_integer(summary->due_at_once) : NULL, "complete", complete));
}

static void print_sentence(const struct summary *summary)
{
    printf("%s %s", summary->dry_run ? "Would import" : "Imported",
           human_amount(summary->imported, "job").string);
    if (summary->due_at_once)
        printf(" (%s due at once)", human_count(summary->due_at_once).string);
    if (summary->settings_applied)
        printf(" and the settings of %s", human_amount(summary->settings_applied, "queue").string);
    if (summary->existed)
        printf("; %s existed already", human_count(summary->existed).string);
    print_endings(summary);
    if (summary->settings_kept)
        printf("; %s kept other settings", human_amount(summary->settings_kept, "queue").string);
    if (summary->unknown)
        printf("; %s more may have gone in", human_count(summary->unknown).string);
    if (summary->bad_lines)
        printf("; left out %s", human_amount(summary->bad_lines, "bad line").string);
    putchar('\n');
}

enum exit_code summary_finish(struct summary *summary, enum format format)
{
    progress_hide(&summary->progress);
    enum exit_code code = summary->bad_lines || summary->cut_short ? EXIT_FAILED : EXIT_DONE;
    if (summary->stopped_at_line) {
        enum delayq_status cause = summary->stop.status;
        summary_note(summary, summary->stopped_at_line, "%s", summary->stop.message);
        complain(code, "stopped there. It is safe to import the file again");
        code = cause == DELAYQ_UNREACHABLE || cause == DELAYQ_UNAVAILABLE ? EXIT_UNREACHABLE
               : cause == DELAYQ_UNKNOWN                                  ? EXIT_UNKNOWN
                                                                          : EXIT_FAILED;
    }
    if (format == FORMAT_JSON)
        print_object(summary, code == EXIT_DONE);
    else
        print_sentence(summary);
    return code;
}
