#include "client/cli/commands/commands.h"
#include "client/cli/commands/local_time.h"
#include "client/cli/output/human.h"
#include "protocol/names.h"
#include "protocol/times.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_BYTES = 64 * 1024 };

static enum exit_code read_file(const char *path, struct buffer *payload)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file)
        return complain(EXIT_USAGE, "cannot open %s: %s", path, strerror(errno));
    while (!feof(file) && !ferror(file) && buffer_size(payload) <= PAYLOAD_BYTES_MAX) {
        char *room = reserve(payload, READ_BYTES);
        payload->end += fread(room, 1, READ_BYTES, file);
    }
    enum exit_code code = EXIT_DONE;
    if (ferror(file))
        code = complain(EXIT_FAILED, "cannot read %s: %s", path, strerror(errno));
    fclose(file);
    return code;
}

/* As on the wire, a payload that reads as an option or as more of the delay is misplaced. */
static bool is_misplaced(const char *payload)
{
    struct text name = {payload, strcspn(payload, "=")};
    return is_delay_with_units(text_of(payload)) ||
           (payload[name.size] &&
            option_named(name, command_specs[VERB_PUT].options) != OPTION_COUNT);
}

static enum exit_code read_payload(const struct invocation *invocation, char **words,
                                   struct buffer *payload)
{
    const char *path = invocation->flags[FLAG_FILE];
    if (words[0] && words[1])
        return complain(EXIT_USAGE, "the payload is one argument: put it in quotes, with '%s'",
                        words[1]);
    if (words[0] && path)
        return complain(EXIT_USAGE, "give a payload or --file, not both");
    if (!words[0] && !path && lseek(STDIN_FILENO, 0, SEEK_CUR) > 0)
        return complain(EXIT_USAGE,
                        "stdin is partly read, as in a loop over its lines. Give '' for an empty "
                        "payload, or - for the rest of stdin");
    if (!words[0])
        return path || !isatty(STDIN_FILENO) ? read_file(path ? path : "-", payload) : EXIT_DONE;

    bool literal = is_after_dashes(invocation, words);
    if (!literal && strcmp(words[0], "-") == 0)
        return read_file("-", payload);
    if (!literal && is_misplaced(words[0]))
        return complain(EXIT_USAGE,
                        "'%s' would be the payload. Write options as --id A17 and a delay as one "
                        "word, as 1h30m; or put -- before it if it is the payload",
                        words[0]);
    buffer_add(payload, text_of(words[0]));
    return EXIT_DONE;
}

static void print_placement(const struct invocation *invocation, const struct delayq_reply *reply)
{
    const char *queue = invocation->words[0], *ended = delayq_ending_text(reply->ended);
    int64_t due_us = reply->due_ms * US_PER_MS;
    bool exists = reply->status == DELAYQ_EXISTS;
    if (invocation->format == FORMAT_JSON) {
        print_json(json_pack("{ss ss ss sI sb ss? sb sb}", "id", reply->id, "queue", queue, "due",
                             exact_instant(due_us).string, "due_ms", (json_int_t)reply->due_ms,
                             "exists", exists, "ended", ended, "replaced", reply->replaced, "late",
                             reply->late));
        return;
    }
    if (invocation->format == FORMAT_PLAIN) {
        printf("%s\t%s%s%s%s%s%s\n", reply->id, exact_instant(due_us).string,
               exists ? "\texists" : "", ended ? "\t" : "", ended ? ended : "",
               reply->replaced ? "\treplaced" : "", reply->late ? "\tlate" : "");
        return;
    }
    const char *done = ended                                        ? "Did not put"
                       : exists                                     ? "Kept the existing"
                       : reply->replaced                            ? "Replaced"
                       : is_switched_on(invocation, OPTION_DRY_RUN) ? "Would move"
                       : invocation->verb == VERB_MOVE              ? "Moved"
                       : invocation->verb == VERB_UPDATE            ? "Updated"
                                                                    : "Put";
    struct buffer out = {0};
    add_styled(&out, exists ? STYLE_NOTABLE : STYLE_GOOD, text_of(done));
    buffer_add(&out, TEXT(" "));
    add_styled(&out, STYLE_BOLD, text_of(reply->id));
    if (ended)
        buffer_printf(&out, " in %s: %s\n", queue, reply->message);
    else
        buffer_printf(&out, " in %s, due %s\n", queue, human_instant(due_us).string);
    if (ended || (exists && !invocation->options[OPTION_IF_EXISTS]))
        buffer_add(&out, TEXT("To replace it, add --if-exists replace.\n"));
    if (reply->late)
        buffer_printf(&out, "A delivery %s may have started.\n",
                      invocation->verb == VERB_UPDATE ? "of it as it was" : "for its earlier time");
    print_buffer(&out);
}

static enum exit_code place(struct invocation *invocation, struct delayq_command command)
{
    struct delayq_reply reply;
    enum exit_code code = call_verb(invocation, command, &reply);
    if (reply.status == DELAYQ_OK || reply.status == DELAYQ_EXISTS)
        print_placement(invocation, &reply);
    return code;
}

enum exit_code run_put(struct invocation *invocation)
{
    char when[WHEN_TEXT_MAX];
    char **words = invocation->words + 1;
    if (!local_time_take(invocation, &words, when))
        return EXIT_USAGE;
    struct buffer payload = {0};
    enum exit_code code = read_payload(invocation, words, &payload);
    if (code == EXIT_DONE)
        code = place(invocation, (struct delayq_command){.queue = invocation->words[0],
                                                         .id = invocation->options[OPTION_ID],
                                                         .when = when,
                                                         .payload = contents_of(&payload).data,
                                                         .payload_size = buffer_size(&payload)});
    buffer_deinit(&payload);
    return code;
}

enum exit_code run_move(struct invocation *invocation)
{
    char when[WHEN_TEXT_MAX];
    char **words = invocation->words + 2;
    if (!local_time_take(invocation, &words, when))
        return EXIT_USAGE;
    if (*words)
        return complain(EXIT_USAGE, "'%s' is one word too many: write a delay as 1h30m", *words);
    return place(invocation, (struct delayq_command){.queue = invocation->words[0],
                                                     .id = invocation->words[1],
                                                     .when = when});
}

enum exit_code run_update(struct invocation *invocation)
{
    const char *path = invocation->flags[FLAG_FILE], *text = invocation->options[OPTION_PAYLOAD];
    bool names_something = path;
    for (size_t i = 0; i < OPTION_COUNT; i++)
        names_something |= invocation->options[i] != NULL;
    if (!names_something)
        return complain(EXIT_USAGE, "name what to change, as in --payload TEXT or --file PATH");
    if (path && text)
        return complain(EXIT_USAGE, "give --payload or --file, not both");
    struct buffer payload = {0};
    buffer_add(&payload, text_of(text ? text : ""));
    enum exit_code code = path ? read_file(path, &payload) : EXIT_DONE;
    if (code == EXIT_DONE)
        code = place(invocation,
                     (struct delayq_command){.queue = invocation->words[0],
                                             .id = invocation->words[1],
                                             .payload = path || text ? string_of(&payload) : NULL,
                                             .payload_size = buffer_size(&payload)});
    buffer_deinit(&payload);
    return code;
}
