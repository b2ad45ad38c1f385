/* A batch is written only once the one before it is durable, so a broken batch with nothing after
 * it is a torn write that nobody was told of, and any other is damage. */

#include "daemon/folder/reader.h"

#include "daemon/folder/summary.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { SPARE_SEGMENTS_USUAL = 4 };

GArray *folder_list(const struct folder *folder, struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder->fd, ".", &entries, NULL, alphasort);
    if (count < 0) {
        error_set(err, ERROR_DENIED, "%s", strerror(errno));
        return NULL;
    }
    GArray *numbers = g_array_new(false, false, sizeof(uint32_t));
    bool is_unfinished = false;
    for (int at = 0; at < count; at++) {
        uint32_t number = segment_number(entries[at]->d_name);
        if (number)
            g_array_append_val(numbers, number);
        is_unfinished |= strcmp(entries[at]->d_name, UNFINISHED_NAME) == 0;
        free(entries[at]);
    }
    free(entries);
    if (!is_unfinished)
        return numbers;
    error_set(err, ERROR_UNAVAILABLE,
              "it holds the file " UNFINISHED_NAME
              ", so it is a backup or a salvage that did not finish; make that again");
    g_array_unref(numbers);
    return NULL;
}

bool folder_find_range(const struct folder *folder, struct segment_range *range, struct error *err)
{
    *range = (struct segment_range){0};
    GArray *numbers = folder_list(folder, err);
    if (!numbers)
        return false;
    if (numbers->len)
        *range = (struct segment_range){g_array_index(numbers, uint32_t, 0),
                                        g_array_index(numbers, uint32_t, numbers->len - 1)};
    g_array_unref(numbers);
    return true;
}

bool reader_init(struct folder_reader *reader, struct folder *folder, const struct replay *replay,
                 int open_flags, struct error *err)
{
    *reader = (struct folder_reader){.folder = folder, .replay = replay, .open_flags = open_flags};
    reader->room = malloc(SEGMENT_BYTES_MAX);
    reader->second_room = reader->room ? malloc(SEGMENT_BYTES_MAX) : NULL;
    return reader->second_room || error_set(err, ERROR_FULL, "out of memory");
}

void reader_deinit(struct folder_reader *reader)
{
    free(reader->room);
    free(reader->second_room);
}

/* `show` is one of the replay's. */
static bool take_batch(struct folder_reader *reader, const struct loader *loaded, const char *batch,
                       size_t offset, replay_batch_fn *show, struct error *err)
{
    struct reading_place *place = &reader->place;
    struct batch_header header = batch_header_at(batch);
    if (place->next_batch ? header.number != place->next_batch : loaded->number != place->first)
        return refuse_unreadable(err, place->tail.segment, place->tail.end, EBADMSG);
    if (!show(reader->replay->context, batch, offset, err))
        return false;
    place->next_batch = header.number + 1;
    place->floor = header.floor;
    place->tail.file = loaded->file;
    place->tail.segment = loaded->number;
    place->tail.start = offset;
    place->tail.end = offset + batch_span(header.size);
    reader->is_torn = false;
    return true;
}

static bool take_summary(struct folder_reader *reader, const struct loader *loaded,
                         struct error *err)
{
    size_t offset = SEGMENT_HEADER_BYTES;
    struct text rest = loaded->summary;
    for (struct text batch; (batch = summary_take_batch(&rest)).size;
         offset = reader->place.tail.end)
        if (!take_batch(reader, loaded, batch.data, offset, reader->replay->abridged_batch, err))
            return false;
    return true;
}

static bool take_batches(struct folder_reader *reader, const struct loader *loaded,
                         struct error *err)
{
    if (loaded->summary.size)
        return take_summary(reader, loaded, err);
    for (size_t offset = SEGMENT_HEADER_BYTES; offset < loaded->whole_end;
         offset = reader->place.tail.end)
        if (!take_batch(reader, loaded, loaded->room + offset, offset, reader->replay->batch, err))
            return false;
    reader->whole = (struct text){loaded->room, MIN(loaded->whole_end, loaded->size)};
    reader->is_torn |= loaded->is_torn;
    return !loaded->has_strays ||
           refuse_unreadable(err, loaded->number, loaded->whole_end, EBADMSG);
}

static bool take_loaded(struct folder_reader *reader, const struct loader *loaded,
                        struct error *err)
{
    if (!loaded->file) {
        *err = loaded->err;
        return false;
    }
    uint8_t *key = reader->folder->digest_key;
    uint32_t number = loaded->number;
    if (!reader->place.first) {
        memcpy(key, loaded->digest_key, DIGEST_KEY_BYTES);
        reader->place =
            (struct reading_place){.first = number,
                                   .floor = 1,
                                   .tail = {loaded->file, number, .end = SEGMENT_HEADER_BYTES}};
    }
    reader->replay->segment(reader->replay->context, number, loaded->file);
    if (memcmp(key, loaded->digest_key, DIGEST_KEY_BYTES) != 0)
        return error_set(err, ERROR_IO,
                         SEGMENT_NAME_FORMAT " and " SEGMENT_NAME_FORMAT
                                             " come from different data folders",
                         reader->place.first, number);
    return loaded->error ? refuse_unreadable(err, number, 0, loaded->error)
                         : take_batches(reader, loaded, err);
}

static struct loader loader_for(const struct folder_reader *reader, uint32_t number)
{
    return (struct loader){.folder = reader->folder,
                           .number = number,
                           .open_flags = reader->open_flags,
                           .takes_summary = reader->replay->abridged_batch != NULL,
                           .room = reader->room};
}

bool reader_take(struct folder_reader *reader, uint32_t number, struct error *err)
{
    struct loader loader = loader_for(reader, number);
    loader_run(&loader);
    return take_loaded(reader, &loader, err);
}

bool reader_has_enough(const struct folder_reader *reader, struct error *err)
{
    return reader->place.floor >= reader->place.first ||
           error_set(err, ERROR_IO, SEGMENT_NAME_FORMAT " is missing", reader->place.floor);
}

static void *load_aside(void *loader)
{
    loader_run(loader);
    return NULL;
}

bool reader_take_all(struct folder_reader *reader, struct segment_range range, struct error *err)
{
    struct loader next = loader_for(reader, range.first);
    loader_run(&next);
    bool is_whole = true;
    while (is_whole && next.number < range.last) {
        struct loader loaded = next;
        next = loader_for(reader, loaded.number + 1);
        if (loaded.room == reader->room)
            next.room = reader->second_room;
        next.follows_spare = loaded.whole_end == SEGMENT_HEADER_BYTES;
        /* The last few are spare, and reading them would only fill the cache with zeros. */
        next.reads_ahead = !next.follows_spare && range.last - next.number > SPARE_SEGMENTS_USUAL;
        pthread_t thread;
        bool is_aside = pthread_create(&thread, NULL, load_aside, &next) == 0;
        is_whole = take_loaded(reader, &loaded, err);
        if (is_aside)
            pthread_join(thread, NULL);
        else
            loader_run(&next);
    }
    if (!is_whole)
        segment_close(next.file);
    return (is_whole && take_loaded(reader, &next, err) && reader_has_enough(reader, err)) ||
           error_add_remedy(err, reader->folder);
}

bool error_add_remedy(struct error *err, const struct folder *folder)
{
    if (err->code != ERROR_IO)
        return false;
    char *path = g_shell_quote(folder->path);
    error_add(err,
              "; start from a backup, or save what can be read with: delayqd --data %s "
              "--salvage NEW_FOLDER",
              path);
    g_free(path);
    return false;
}
