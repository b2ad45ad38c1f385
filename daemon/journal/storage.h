#pragma once

/* Where a journal's segments are kept. The journal decides what goes where, and does no I/O. */

#include "daemon/journal/batch.h"
#include "protocol/reply.h"

#define SEGMENT_NAME_FORMAT "%010u.journal"

enum { DIGEST_KEY_BYTES = 16 };

/* The storage's own handle on a segment. */
struct segment_file;

struct storage_span {
    struct segment_file *file;
    size_t offset, size;
};

struct storage_task {
    enum task_kind {
        TASK_WRITE,   /* make the batch in `data` durable; one at a time, in order */
        TASK_PREPARE, /* set `file` to a new segment, with its space; it may reuse the old `file` */
        TASK_REMOVE,  /* drop `file`, which is the oldest; not while a PREPARE is under way */
        TASK_REMOVE_SPARE, /* likewise, for the last one */
        TASK_SUMMARIZE,    /* store `data` as the summary of `file`, or don't; likewise */
        TASK_READ,
        TASK_SCAN,      /* read a segment from its start, and check each batch */
        TASK_READAHEAD, /* a hint that `size` `spans` will soon be read */
        TASK_CALL,      /* run `call` where it may wait and holds up no other task */
    } kind;
    struct segment_file *file;
    uint32_t segment;
    size_t offset, size;
    char *data;
    const struct storage_span *spans;
    void (*call)(struct storage_task *task);
    bool is_finished; /* a CALL, once the journal has it back */

    /* An errno. EBADMSG, with `offset` set, is damage. A PREPARE that fails for lack of room has
     * left the storage as it was. */
    int error;
    int64_t took_us; /* by a write */
    struct storage_task *next;
};

/* What a storage shows of itself at the start: each segment in order, each followed by its
 * batches. Segments after the last batch are spare. */
typedef bool replay_batch_fn(void *context, const char *batch, size_t offset, struct error *err);
struct replay {
    void *context;
    void (*segment)(void *context, uint32_t number, struct segment_file *file);
    replay_batch_fn *batch;
    replay_batch_fn *abridged_batch; /* optional: for a segment that is shown by its summary */
};

struct storage {
    size_t segment_bytes;
    uint64_t bytes_max;        /* of all segments together; 0 for as many as there is room for */
    const uint8_t *digest_key; /* secret, and the same for ever; set by the replay */
    bool keeps_summaries;

    /* Shows at least one segment. What it shows is durable when it returns true. */
    bool (*replay)(struct storage *storage, const struct replay *replay, struct error *err);

    /* The task is borrowed until `finished` hands it back. */
    void (*start)(struct storage *storage, struct storage_task *task);
    /* A list of finished tasks, or NULL. */
    struct storage_task *(*finished)(struct storage *storage);

    /* Read only if that takes no waiting. */
    bool (*read_now)(struct storage *storage, struct segment_file *file, size_t offset, char *data,
                     size_t size);

    /* For a TASK_CALL, if it takes those. They may wait. One gives 0 or an errno, and the other is
     * a hint. */
    int (*read)(struct segment_file *file, size_t offset, char *data, size_t size);
    void (*will_read)(struct segment_file *file, size_t offset, size_t size);

    /* Optional. Read only if that takes no system call; and hint that this will soon be asked. */
    bool (*read_mapped)(struct storage *storage, struct storage_span span, char *data);
    void (*prefetch_mapped)(struct storage *storage, struct storage_span span);

    /* Wait for the tasks under way, and drop the rest. */
    void (*halt)(struct storage *storage);
    /* After the halt: let go of a segment, which stays stored. */
    void (*close)(struct storage *storage, struct segment_file *file);
};

/* For a storage whose threads finish its tasks. Any thread may add; the loop takes them all. */
typedef _Atomic(struct storage_task *) finished_tasks;
void finished_tasks_add(finished_tasks *finished, struct storage_task *task);
struct storage_task *finished_tasks_take(finished_tasks *finished);

/* Name the file and the offset of what cannot be read. Always false. */
bool refuse_unreadable(struct error *err, uint32_t segment, size_t offset, int error);

/* On the disk, in a quota, in memory or among the open files. */
bool error_is_lack_of_room(int error);
