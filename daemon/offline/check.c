/* Replays the journal into the real engine, over a storage that cannot write. */

#include "daemon/engine/engine.h"
#include "daemon/engine/state/state.h"
#include "daemon/machine/machine.h"
#include "daemon/offline/history.h"
#include "daemon/offline/tools.h"
#include "protocol/names.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>

struct check {
    struct storage storage;
    struct replay visitor;
    struct folder_reader reader;
    struct folder *folder;
    struct segment_range range;
};

static bool replay(struct storage *storage, const struct replay *visitor, struct error *err)
{
    struct check *check = (struct check *)storage;
    /* A summary would spare us the payloads, which are to be checked too. */
    check->visitor = *visitor;
    check->visitor.abridged_batch = NULL;
    return folder_find_range(check->folder, &check->range, err) &&
           reader_init(&check->reader, check->folder, &check->visitor, O_RDONLY, err) &&
           reader_take_all(&check->reader, check->range, err);
}

static void ignore_task(struct storage *storage, struct storage_task *task)
{
    (void)storage;
    (void)task;
}

static void halt(struct storage *storage)
{
    (void)storage;
}

static void close_file(struct storage *storage, struct segment_file *file)
{
    (void)storage;
    segment_close(file);
}

/* As a daemon would have them now. */
static void count_jobs(struct state *state, struct queue *queue, uint64_t counts[STATE_COUNT])
{
    for (int job_state = 0; job_state < STATE_COUNT; job_state++)
        counts[job_state] = queue->tally.jobs[job_state];
    for (int clock = 0; clock < CLOCK_COUNT; clock++) {
        size_t due = order_count_until(&queue->jobs[STATE_WAITING][clock], &state->store.jobs,
                                       state->now[clock]);
        counts[STATE_WAITING] -= due;
        counts[STATE_READY] += due;
    }
    for (int job_state = STATE_DONE + 1; job_state < STATE_COUNT; job_state++)
        counts[STATE_DONE] += counts[job_state];
}

static void print_row(const uint64_t counts[STATE_COUNT], struct text name, const char *remark)
{
    printf("%10ju %10ju %10ju %10ju  %.*s%s\n", (uintmax_t)counts[STATE_WAITING],
           (uintmax_t)counts[STATE_READY], (uintmax_t)counts[STATE_DEAD],
           (uintmax_t)counts[STATE_DONE], TEXT_ARGS(name), remark);
}

static void print_queues(struct state *state)
{
    printf("\n%10s %10s %10s %10s  queue\n", "waiting", "ready", "dead", "retained");
    uint64_t sums[STATE_COUNT] = {0};
    struct text after = TEXT("");
    for (struct name *name; (name = names_next(&state->store.queues, TEXT(""), after));) {
        after = name->text;
        struct queue *queue = OWNER(name, struct queue, name);
        uint64_t counts[STATE_COUNT];
        count_jobs(state, queue, counts);
        uint64_t count = 0;
        for (int job_state = 0; job_state < STATE_COUNT; job_state++) {
            sums[job_state] += counts[job_state];
            count += counts[job_state];
        }
        const char *remark = queue->sweep             ? " (a start will finish its PURGE or REVIVE)"
                             : queue->settings.paused ? " (paused)"
                                                      : "";
        if (count || queue->settings_record)
            print_row(counts, name->text, remark);
    }
    print_row(sums, TEXT("(all)"), "");
}

static void print_health(const struct check *check, const struct state *state)
{
    const struct reading_place *place = &check->reader.place;
    printf("health      whole, in format version %u\n", place->tail.file->version);
    printf("last run    %s\n", state->checkpoint.running
                                   ? "crashed, or was running when this copy was made"
                                   : "stopped cleanly");
    if (check->reader.is_torn)
        printf("torn write  after offset %zu of " SEGMENT_NAME_FORMAT "; a start cuts it off\n",
               place->tail.end, place->tail.segment);
    struct stat status;
    if (fstatat(check->folder->fd, segment_name(place->tail.segment).string, &status, 0) == 0 &&
        status.st_size < SEGMENT_BYTES_MAX)
        printf("short file  " SEGMENT_NAME_FORMAT " has %jd of %d bytes; was a copy cut short?\n",
               place->tail.segment, (intmax_t)status.st_size, SEGMENT_BYTES_MAX);

    struct journal_figures figures = journal_figures(state->journal);
    printf("segments    %u to %u\n", check->range.first, check->range.last);
    printf("bytes       %ju, of which %ju are live\n", (uintmax_t)figures.disk_bytes,
           (uintmax_t)figures.live_bytes);
    printf("jobs        %ju\n", (uintmax_t)state->store.jobs.records.count);
}

bool check_folder(struct folder *source, struct error *err)
{
    struct check check = {
        .storage = {.segment_bytes = source->segment_bytes,
                    .digest_key = source->digest_key,
                    .replay = replay,
                    .start = ignore_task,
                    .halt = halt,
                    .close = close_file},
        .folder = source,
    };
    struct engine_setup setup = {.storage = &check.storage, .log = log_write};
    randombytes_buf(&setup.seed, sizeof setup.seed);
    machine_boot_id(setup.boot_id);
    struct engine *engine = engine_create(&setup, err);
    bool is_whole = engine != NULL;
    if (is_whole) {
        print_health(&check, engine_state(engine));
        check_history(source);
        engine_start(engine, machine_read_clocks());
        print_queues(engine_state(engine));
        engine_destroy(engine);
    }
    reader_deinit(&check.reader);
    return is_whole;
}
