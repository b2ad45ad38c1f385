#include "tests/fuzz/ram_disk.h"

#include "tests/fuzz/targets.h"

static char **slot(struct ram_disk *disk, uint32_t number)
{
    return &disk->segments[number % (RAM_SEGMENTS_MAX + 1)];
}

char *ram_disk_segment(const struct ram_disk *disk, uint32_t number)
{
    must(number >= disk->first && number < disk->end);
    return *slot((struct ram_disk *)disk, number);
}

static struct segment_file *add_segment(struct ram_disk *disk)
{
    must(disk->end - disk->first < RAM_SEGMENTS_MAX);
    return (struct segment_file *)(*slot(disk, disk->end++) = calloc(1, RAM_SEGMENT_BYTES));
}

static bool replay_all(struct storage *storage, const struct replay *replay, struct error *err)
{
    const struct ram_disk *disk = (struct ram_disk *)storage;
    for (uint32_t number = disk->first; number < disk->end; number++) {
        struct text bytes = {ram_disk_segment(disk, number), RAM_SEGMENT_BYTES};
        replay->segment(replay->context, number, (struct segment_file *)bytes.data);
        for (size_t at = SEGMENT_HEADER_BYTES; batch_is_whole(bytes, 0, at);
             at += batch_span(batch_header_at(bytes.data + at).size))
            if (!replay->batch(replay->context, bytes.data + at, at, err))
                return false;
    }
    return true;
}

static void start(struct storage *storage, struct storage_task *task)
{
    struct ram_disk *disk = (struct ram_disk *)storage;
    char *bytes = (char *)task->file;
    if (task->kind == TASK_WRITE) {
        batch_seal(memcpy(bytes + task->offset, task->data, task->size), 0, task->offset);
    } else if (task->kind == TASK_READ || task->kind == TASK_SCAN) {
        memcpy(task->data, bytes + task->offset, task->size);
    } else if (task->kind != TASK_READAHEAD) {
        must(!bytes || bytes == ram_disk_segment(disk, disk->first));
        disk->first += bytes != NULL;
        free(bytes);
        task->file = task->kind == TASK_PREPARE ? add_segment(disk) : NULL;
    }
    task->error = 0;
    task->next = disk->finished;
    disk->finished = task;
}

static struct storage_task *take_finished(struct storage *storage)
{
    struct ram_disk *disk = (struct ram_disk *)storage;
    struct storage_task *tasks = disk->finished;
    disk->finished = NULL;
    return tasks;
}

static bool read_now(struct storage *storage, struct segment_file *file, size_t offset, char *data,
                     size_t size)
{
    (void)storage;
    memcpy(data, (char *)file + offset, size);
    return true;
}

static void halt(struct storage *storage)
{
    take_finished(storage);
}

static void close_segment(struct storage *storage, struct segment_file *file)
{
    (void)storage;
    (void)file;
}

void ram_disk_init(struct ram_disk *disk)
{
    static const uint8_t key[DIGEST_KEY_BYTES];
    *disk = (struct ram_disk){
        .storage = {.segment_bytes = RAM_SEGMENT_BYTES,
                    .bytes_max = RAM_SEGMENTS_MAX * RAM_SEGMENT_BYTES,
                    .digest_key = key,
                    .replay = replay_all,
                    .start = start,
                    .finished = take_finished,
                    .read_now = read_now,
                    .halt = halt,
                    .close = close_segment},
        .first = 1,
        .end = 1,
    };
    add_segment(disk);
}

void ram_disk_deinit(struct ram_disk *disk)
{
    for (uint32_t number = disk->first; number < disk->end; number++)
        free(ram_disk_segment(disk, number));
}

size_t ram_disk_add_batch(struct ram_disk *disk, size_t offset, struct batch_header header,
                          const char *records)
{
    char *batch = ram_disk_segment(disk, disk->first) + offset;
    memcpy(mempcpy(batch, &header, sizeof header), records, header.size);
    batch_seal(batch, 0, offset);
    return offset + batch_span(header.size);
}
