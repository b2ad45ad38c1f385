#include "client/cli/transfer/tally.h"

#include "client/cli/output/human.h"

#include <inttypes.h>
#include <stdarg.h>

void tally_note(struct tally *tally, uint64_t line, const char *format, ...)
{
    char message[2 * ERROR_BYTES_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    progress_hide(&tally->progress);
    complain(EXIT_FAILED, "%s, line %" PRIu64 ": %s", tally->name, line, message);
}

void tally_bad_line(struct tally *tally, uint64_t line, const char *why)
{
    tally->bad_lines++;
    tally_note(tally, line, "%s", why);
}

void tally_stop(struct tally *tally, uint64_t line, const struct delayq_reply *why)
{
    if (!tally->stopped_at_line) {
        tally->stopped_at_line = line;
        tally->stop = *why;
    }
}

/* A server that is full, or will not serve us, would refuse every other line too. */
static bool is_fault_of_line(const struct delayq_reply *reply)
{
    return reply->status == DELAYQ_REFUSED &&
           (is_users_mistake(reply) ||
            (strcmp(reply->code, "denied") == 0 && !strstr(reply->message, "token")));
}

void tally_reply(struct tally *tally, uint64_t line, const struct delayq_reply *reply)
{
    tally->unknown += reply->status == DELAYQ_UNKNOWN;
    if (reply->status == DELAYQ_OK)
        tally->imported++;
    else if (reply->status == DELAYQ_EXISTS)
        tally->existed++;
    else if (is_fault_of_line(reply))
        tally_bad_line(tally, line, reply->message);
    else
        tally_stop(tally, line, reply);
}

static void print_sentence(const struct tally *tally)
{
    printf("Imported %s", human_amount(tally->imported, "job").string);
    if (tally->settings_applied)
        printf(" and the settings of %s", human_amount(tally->settings_applied, "queue").string);
    if (tally->existed)
        printf("; %s existed already", human_count(tally->existed).string);
    if (tally->settings_kept)
        printf("; %s kept other settings", human_amount(tally->settings_kept, "queue").string);
    if (tally->unknown)
        printf("; %s more may have gone in", human_count(tally->unknown).string);
    if (tally->bad_lines)
        printf("; left out %s", human_amount(tally->bad_lines, "bad line").string);
    putchar('\n');
}

enum exit_code tally_finish(struct tally *tally, enum format format)
{
    progress_hide(&tally->progress);
    enum exit_code code = tally->bad_lines || tally->cut_short ? EXIT_FAILED : EXIT_DONE;
    if (tally->stopped_at_line) {
        enum delayq_status cause = tally->stop.status;
        tally_note(tally, tally->stopped_at_line, "%s", tally->stop.message);
        complain(code, "stopped there. It is safe to import the file again");
        code = cause == DELAYQ_UNREACHABLE || cause == DELAYQ_UNAVAILABLE ? EXIT_UNREACHABLE
               : cause == DELAYQ_UNKNOWN                                  ? EXIT_UNKNOWN
                                                                          : EXIT_FAILED;
    }
    if (format == FORMAT_JSON)
        print_json(json_pack(
            "{sI sI sI sI sI sI sb}", "imported", (json_int_t)tally->imported, "existed",
            (json_int_t)tally->existed, "bad_lines", (json_int_t)tally->bad_lines, "unknown",
            (json_int_t)tally->unknown, "settings_applied", (json_int_t)tally->settings_applied,
            "settings_kept", (json_int_t)tally->settings_kept, "complete", code == EXIT_DONE));
    else
        print_sentence(tally);
    return code;
}
