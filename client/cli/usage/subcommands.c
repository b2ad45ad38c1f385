#include "client/cli/usage/subcommands.h"

#include "client/cli/commands/commands.h"
#include "client/cli/transfer/transfer.h"
#include "client/cli/worker/worker.h"
#include "client/load/load.h"

#include <strings.h>

#define SPANS_QUEUES "With --group, QUEUE may be 'name*' or '*'."
#define DAY_US (86400 * US_PER_S)

/* clang-format off */
const struct flag_spec flag_specs[FLAG_COUNT] = {
    [FLAG_SERVER] = {"server", 's', "ADDRESS",
                     "HOST:PORT, tls://HOST:PORT or unix:PATH, or several with commas between. "
                     "Default: DELAYQ_SERVER, or else " DELAYQ_DEFAULT_SERVER "."},
    [FLAG_TOKEN_FILE] = {"token-file", 0, "FILE",
                         "Holds the token. Default: DELAYQ_TOKEN itself, or DELAYQ_TOKEN_FILE."},
    [FLAG_CA_FILE] = {"ca-file", 0, "FILE",
                      "Certificates for tls:// to trust. Default: DELAYQ_CA_FILE, or the system's."},
    [FLAG_TIMEOUT] = {"timeout", 0, "DURATION", "How long to wait for a reply.", FLAG_IS_DURATION,
                      US_PER_MS, DAY_US, (DELAYQ_DEFAULT_TIMEOUT_MS * US_PER_MS)},
    [FLAG_JSON] = {"json", .help = "Print JSON, one object a line."},
    [FLAG_HELP] = {"help", 'h', .help = "Show help."},
    [FLAG_VERSION] = {"version", .help = "Show the version."},
    [FLAG_FILE] = {"file", 'f', "PATH", "Take the payload from this file."},
    [FLAG_PAYLOAD] = {"payload", .help = "Print only the payload, byte for byte."},
    [FLAG_ALL] = {"all", .help = "On a terminal, do not stop after the first 100."},
    [FLAG_FOLLOW] = {"follow", .help = "Print the last 10 events, or --limit, oldest first, and then each new one."},
    [FLAG_YES] = {"yes", 'y', .help = "On a terminal, do not ask first."},
    [FLAG_PEEK] = {"peek",
                   .help = "Hold up to 100 jobs, or --count, and give them back at the end."},
    [FLAG_TIMES] = {"count", 'n', "N", "Stop after this many.", FLAG_IS_NUMBER, 1, INT32_MAX,
                    INT64_MAX},
    [FLAG_PARALLEL] = {"parallel", 'j', "N", "Run this many jobs at once.", FLAG_IS_NUMBER, 1,
                       PARALLEL_MAX, 1},
    [FLAG_SNOOZE] = {"snooze", 0, "DURATION",
                     "After exit status 75, have the job come back this much later, at no cost in "
                     "attempts.", FLAG_IS_DURATION, US_PER_MS, DURATION_US_MAX},
    [FLAG_JOB_TIMEOUT] = {"job-timeout", 0, "DURATION",
                          "Fail a job that runs this long: SIGTERM, and SIGKILL 5 s later.",
                          FLAG_IS_DURATION, US_PER_MS, DURATION_US_MAX, 0},
    [FLAG_GIVE_UP_STATUS] = {"give-up-status", 0, "N",
                             "The exit status after which a job is dead at once.", FLAG_IS_NUMBER,
                             1, 255, 0},
    [FLAG_OUTPUT] = {"output", 'o', "FILE", "Write this file, which only you can read."},
    [FLAG_DRY_RUN] = {"dry-run", .help = "Check the file and count what would go in; change nothing."},
    [FLAG_INTERVAL] = {"interval", 0, "DURATION", "Time between updates.", FLAG_IS_DURATION,
                       10 * US_PER_MS, DAY_US, US_PER_S},
    [FLAG_JOBS] = {"jobs", 0, "N", "Most jobs in each step.", FLAG_IS_NUMBER, 1, 100000000, 200000},
    [FLAG_SIZE] = {"size", 0, "BYTES", "The size of each payload.", FLAG_IS_NUMBER,
                   LOAD_STAMP_BYTES, PAYLOAD_BYTES_MAX, 100},
};

const struct subcommand subcommands[] = {
    {"put", VERB_PUT, "QUEUE WHEN [PAYLOAD]", 2, SIZE_MAX, FLAG_BIT(FLAG_FILE),
     .details = "WHEN is a delay (30m, 1h30m), now, a local time (09:00, 5pm, tomorrow 09:00, "
                "2027-03-01 09:00), a date with its offset, or Unix time (@1803862800). Without PAYLOAD "
                "or --file, the payload is stdin, unless that is a terminal.",
     .examples = {"delayq put reports 2027-03-01 09:00 --file report.json",
                  "gzip <notes.txt | delayq put backups 23:30"},
     .run = run_put},
    {"cancel", VERB_CANCEL, "QUEUE ID", 2, 2, .run = run_cancel},
    {"move", VERB_MOVE, "QUEUE ID WHEN", 3, SIZE_MAX, .details = "WHEN is as for put.",
     .examples = {"delayq move orders A17 tomorrow 09:00"}, .run = run_move},
    {"update", VERB_UPDATE, "QUEUE ID", 2, 2, FLAG_BIT(FLAG_FILE),
     .details = "It changes only what is named. An empty value, as in --group '', clears an option. "
                "--header replaces all headers.",
     .examples = {"delayq update orders A17 --file order.json"}, .run = run_update},
    {"get", VERB_GET, "QUEUE ID", 2, 2, FLAG_BIT(FLAG_PAYLOAD),
     .examples = {"delayq get orders A17 --payload >order.json"}, .run = run_get},
    {"list", VERB_LIST, "QUEUE", 1, 1, FLAG_BIT(FLAG_ALL), .details = SPANS_QUEUES, .run = run_list},
    {"history", VERB_HISTORY, "QUEUE [ID]", 1, 2, FLAG_BIT(FLAG_ALL) | FLAG_BIT(FLAG_FOLLOW),
     .details = "With --follow it watches a queue without taking its jobs. A delay in --from or --to "
                "counts back from now. " SPANS_QUEUES,
     .examples = {"delayq history orders --follow"}, .run = run_history},
    {"sub", VERB_SUB, "QUEUE", 1, 1, FLAG_BIT(FLAG_TIMES) | FLAG_BIT(FLAG_PEEK),
     .details = "Each job is printed and, once it has been read, acknowledged, which ends it. On a "
                "pipe, only its payload and a line end are printed. 'name*' takes every queue with "
                "that prefix.",
     .examples = {"delayq sub orders --json --count 10", "delayq sub orders --peek"},
     .run = run_sub},
    {"work", VERB_SUB, "QUEUE -- COMMAND...", 2, SIZE_MAX,
     FLAG_BIT(FLAG_PARALLEL) | FLAG_BIT(FLAG_SNOOZE) | FLAG_BIT(FLAG_JOB_TIMEOUT) |
         FLAG_BIT(FLAG_GIVE_UP_STATUS),
     "Run a program for each job.",
     "The payload is its stdin. DELAYQ_QUEUE, DELAYQ_ID, DELAYQ_DUE, DELAYQ_DUE_MS, DELAYQ_ATTEMPT, "
     "DELAYQ_MAX_ATTEMPTS, DELAYQ_FIRING, DELAYQ_GROUP, DELAYQ_HEADERS and DELAYQ_SERVER are set. "
     "No shell is involved. Exit status 0 acknowledges the job; after "
     "any other it is retried, with the end of stderr as its last error. Leases are renewed while "
     "it runs. SIGTERM or Ctrl-C lets running jobs finish.",
     {"delayq work orders -j 4 -- ./close-order", "delayq work 'mail.*' -- sendmail -t",
      "delayq work notes -- sh -c 'cat >\"done-$DELAYQ_DUE_MS\"'"},
     .run = run_work},
    {"queues", VERB_QUEUES, "", 0, 0, FLAG_BIT(FLAG_ALL), .run = run_queues},
    {"stats", VERB_STATS, "[QUEUE]", 0, 1, .run = run_record},
    {"timeline", VERB_TIMELINE, "[QUEUE]", 0, 1, .run = run_timeline},
    {"top", VERB_COUNT, "[PREFIX]", 0, 1, FLAG_BIT(FLAG_INTERVAL) | FLAG_BIT(FLAG_TIMES),
     "Watch queues, rates and lateness.",
     "Queues in trouble come first. q leaves.",
     {"delayq top", "delayq top mail --interval 5s", "delayq top --json --count 2"},
     .run = run_top},
    {"queue", VERB_QUEUE, "QUEUE", 1, 1,
     .details = "An empty value, as in --rate '', restores the default.", .run = run_record},
    {"pause", VERB_PAUSE, "QUEUE", 1, 1, .run = run_pause_or_resume},
    {"resume", VERB_RESUME, "QUEUE", 1, 1, .run = run_pause_or_resume},
    {"revive", VERB_REVIVE, "QUEUE [ID]", 1, 2, .details = SPANS_QUEUES, .takes_long = true,
     .run = run_revive},
    {"purge", VERB_PURGE, "QUEUE", 1, 1, FLAG_BIT(FLAG_YES), .details = SPANS_QUEUES,
     .examples = {"delayq purge 'mail.*' --group user42 --dry-run"}, .takes_long = true,
     .run = run_purge},
    {"export", VERB_COUNT, "[QUEUE...]", 0, SIZE_MAX, FLAG_BIT(FLAG_OUTPUT),
     "Write jobs and queue settings as JSON Lines.",
     "With no QUEUE, all are written; 'name*' takes a prefix. An export holds payloads, headers and the "
     "credentials in webhook URLs.",
     {"delayq export -o backup.jsonl", "delayq export orders 'mail.*' | gzip >backup.jsonl.gz"},
     .run = run_export},
    {"import", VERB_COUNT, "[FILE]", 0, 1, FLAG_BIT(FLAG_DRY_RUN),
     "Add the jobs and queue settings of an export, or of your own JSON.",
     "It overwrites no job, and no settings of a queue that has its own, so it is safe to run "
     "again. Without FILE, or with -, it reads stdin.",
     {"delayq import backup.jsonl", "delayq import --dry-run jobs.json",
      "delayq export | delayq --server 10.0.0.2:7733 import"},
     .run = run_import},
    {"bench", VERB_COUNT, "", 0, 0, FLAG_BIT(FLAG_JOBS) | FLAG_BIT(FLAG_SIZE),
     "Measure the server for a few seconds.",
     "It works on a queue of its own, and clears that afterwards.",
     {"delayq bench", "delayq bench --jobs 1000000 --size 1000"},
     .takes_long = true,
     .run = run_bench},
    {"cluster", VERB_CLUSTER, "", 0, 0, .run = run_cluster},
    {"ping", VERB_PING, "", 0, 0, .run = run_ping},
    {"help", VERB_COUNT, "[COMMAND]", 0, 1, 0, "Show a command's options and examples.",
     .examples = {"delayq help put"}},
    {0},
};
/* clang-format on */

const struct subcommand *subcommand_find(const char *name)
{
    for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
        if (strcasecmp(subcommand->name, name) == 0)
            return subcommand;
    return NULL;
}

uint64_t subcommand_options(const struct subcommand *subcommand)
{
    /* The command frames payloads, follows cursors and acknowledges jobs by itself. Serial numbers
     * are for programs. */
    uint64_t managed = OPTION_BIT(OPTION_BYTES) | OPTION_BIT(OPTION_AFTER) |
                       OPTION_BIT(OPTION_ACK) | OPTION_BIT(OPTION_META) | OPTION_BIT(OPTION_SERIAL);
    return subcommand->verb == VERB_COUNT ? 0 : command_specs[subcommand->verb].options & ~managed;
}

bool subcommand_hides_flag(const struct subcommand *subcommand, enum flag flag)
{
    return subcommand && option_named(text_of(flag_specs[flag].name),
                                      subcommand_options(subcommand)) != OPTION_COUNT;
}
