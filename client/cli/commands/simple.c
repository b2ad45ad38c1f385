/* The subcommands that are one call and one answer. */

#include "client/cli/commands/commands.h"
#include "client/cli/output/human.h"
#include "client/cli/output/record.h"
#include "client/lib/system.h"
#include "protocol/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum exit_code run_cancel(struct invocation *invocation)
{
    const char *queue = invocation->words[0], *id = invocation->words[1];
    struct delayq_reply reply;
    enum exit_code code = call_on_words(invocation, &reply);
    if (code != EXIT_DONE)
        return code;
    if (invocation->format == FORMAT_JSON)
        print_json(json_pack("{ss ss sb}", "id", id, "queue", queue, "late", reply.late));
    else if (invocation->format == FORMAT_PLAIN)
        puts(reply.late ? "cancelled\tlate" : "cancelled");
    else
        printf("Cancelled %s in %s%s\n", id, queue,
               reply.late ? ", but a delivery may have started" : "");
    return code;
}

static void print_payload(const json_t *job)
{
    struct buffer payload = {0};
    add_payload_of(&payload, job);
    if (isatty(STDOUT_FILENO)) {
        struct buffer escaped = {0};
        buffer_add_printable(&escaped, contents_of(&payload));
        buffer_add(&escaped, TEXT("\n"));
        buffer_deinit(&payload);
        payload = escaped;
    }
    print_buffer(&payload);
}

enum exit_code run_get(struct invocation *invocation)
{
    enum exit_code code;
    struct delayq_reply reply;
    if (delayq_get(invocation->client, invocation->words[0], invocation->words[1], &reply) ==
        DELAYQ_NOT_FOUND)
        return report_ended_job(invocation);
    json_t *job = reply_json(&reply, &code);
    if (job && invocation->flags[FLAG_PAYLOAD]) {
        print_payload(job);
        json_decref(job);
    } else if (job) {
        print_record(invocation->format, job);
    }
    return code;
}

enum exit_code run_record(struct invocation *invocation)
{
    enum exit_code code;
    json_t *record = call_for_json(invocation, &code);
    if (record)
        print_record(invocation->format, record);
    return code;
}

enum exit_code run_pause_or_resume(struct invocation *invocation)
{
    const char *queue = invocation->words[0];
    bool paused = invocation->verb == VERB_PAUSE;
    struct delayq_reply reply;
    enum exit_code code = call_on_words(invocation, &reply);
    if (code == EXIT_DONE && invocation->format == FORMAT_JSON)
        print_json(json_pack("{ss sb}", "queue", queue, "paused", paused));
    else if (code == EXIT_DONE && invocation->format == FORMAT_HUMAN)
        printf("%s %s\n", paused ? "Paused" : "Resumed", queue);
    return code;
}

static enum exit_code call_for_count(struct invocation *invocation, const char *id,
                                     const char *done, const char *would_do,
                                     struct delayq_reply *reply)
{
    const char *queue = invocation->words[0];
    enum exit_code code =
        call_verb(invocation, (struct delayq_command){.queue = queue, .id = id}, reply);
    if (code != EXIT_DONE && reply->status != DELAYQ_PARTIAL)
        return code;
    if (invocation->format == FORMAT_JSON)
        print_json(json_pack("{ss sI so*}", "queue", queue, "count", (json_int_t)reply->count,
                             "partial", code == EXIT_DONE ? NULL : json_true()));
    else if (invocation->format == FORMAT_PLAIN)
        printf("%" PRIu64 "\n", reply->count);
    else
        printf("%s %s in %s\n", is_switched_on(invocation, OPTION_DRY_RUN) ? would_do : done,
               human_amount((int64_t)reply->count, "job").string, queue);
    return code;
}

enum exit_code run_revive(struct invocation *invocation)
{
    const char *id = invocation->options[OPTION_ID];
    if (id && invocation->words[1])
        return complain(EXIT_USAGE, "the id is given twice; give it once");
    id = id ? id : invocation->words[1];
    struct delayq_reply reply;
    enum exit_code code = call_for_count(invocation, id, "Revived", "Would revive", &reply);
    if (code == EXIT_DONE && id && reply.count == 0)
        return complain(EXIT_MISSED, "there is no dead job %s in %s", id, invocation->words[0]);
    return code;
}

static void print_filter(const char *before, const char *value, const char *after)
{
    if (value)
        fprintf(stderr, "%s%s%s", before, EXCERPT(text_of(value)), after);
}

static bool confirm_purge(const struct invocation *invocation)
{
    fputs("Remove every ", stderr);
    print_filter("", invocation->options[OPTION_STATE], " ");
    fputs("job", stderr);
    print_filter(" of the group ", invocation->options[OPTION_GROUP], "");
    print_filter(" in ", invocation->words[0], "");
    print_filter(" whose id starts with ", invocation->options[OPTION_PREFIX], "");
    fputs("? [y/N] ", stderr);
    char answer[64];
    return fgets(answer, sizeof answer, stdin) && rpmatch(answer) == 1;
}

enum exit_code run_purge(struct invocation *invocation)
{
    if (!invocation->flags[FLAG_YES] && !is_switched_on(invocation, OPTION_DRY_RUN) &&
        isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && !confirm_purge(invocation))
        return complain(EXIT_FAILED, "nothing was removed");
    struct delayq_reply reply;
    return call_for_count(invocation, NULL, "Purged", "Would purge", &reply);
}

enum exit_code run_ping(struct invocation *invocation)
{
    struct delayq_reply reply;
    int64_t start_us = monotonic_us();
    enum exit_code code = call_on_words(invocation, &reply);
    int64_t took_us = monotonic_us() - start_us;
    if (code == EXIT_DONE && invocation->format == FORMAT_JSON)
        print_json(
            json_pack("{ss sI}", "server", invocation->server, "took_us", (json_int_t)took_us));
    else if (code == EXIT_DONE)
        printf("%s answered in %s\n", invocation->server, human_duration(took_us).string);
    return code;
}
