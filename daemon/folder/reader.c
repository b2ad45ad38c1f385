/* A batch is written only once the one before it is durable, so a broken batch with nothing after
 * it is a torn write that nobody was told of, and any other is damage. */

#include "daemon/folder/reader.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

GArray *folder_list(const struct folder *folder, struct refusal *refusal)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder->fd, ".", &entries, NULL, alphasort);
    if (count < 0) {
        refuse(refusal, ERROR_DENIED, "%s", strerror(errno));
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
    refuse(refusal, ERROR_UNAVAILABLE,
           "it holds the file " UNFINISHED_NAME
           ", so it is a backup or a salvage that did not finish; make that again");
    g_array_unref(numbers);
    return NULL;
}

bool folder_find_range(const struct folder *folder, struct segment_range *range,
                       struct refusal *refusal)
{
    *range = (struct segment_range){0};
    GArray *numbers = folder_list(folder, refusal);
    if (!numbers)
        return false;
    if (numbers->len)
        *range = (struct segment_range){g_array_index(numbers, uint32_t, 0),
                                        g_array_index(numbers, uint32_t, numbers->len - 1)};
    g_array_unref(numbers);
    return true;
}

bool reader_init(struct reader *reader, struct folder *folder, const struct replay *replay,
                 int open_flags, struct refusal *refusal)
{
    *reader = (struct reader){.folder = folder, .replay = replay, .open_flags = open_flags};
    reader->room = malloc(SEGMENT_BYTES_MAX);
    return reader->room || refuse(refusal, ERROR_FULL, "out of memory");
}

void reader_deinit(struct reader *reader)
{
    free(reader->room);
}

int segment_load(struct segment_file *file, char *room, struct text *bytes)
{
    off_t end = 0;
    for (off_t data = 0; data >= 0; data = lseek(file->fd, end, SEEK_DATA)) {
        end = lseek(file->fd, data, SEEK_HOLE);
        if (end < 0)
            return errno;
    }
    file->written = end < SEGMENT_BYTES_MAX ? (size_t)end : SEGMENT_BYTES_MAX;
    *bytes = (struct text){room, file->written};
    return segment_read(file, 0, room, bytes->size);
}

size_t segment_find_batch(struct text bytes, uint64_t salt, size_t offset)
{
    for (; offset < bytes.size; offset += BATCH_ALIGNMENT)
        if (batch_starts_at(bytes, salt, offset))
            return offset;
    return bytes.size;
}

static bool take_batches(struct reader *reader, struct segment_file *file, struct text bytes,
                         struct refusal *refusal)
{
    struct reading_place *place = &reader->place;
    size_t offset = SEGMENT_HEADER_BYTES;
    while (batch_is_whole(bytes, file->salt, offset)) {
        struct batch_header header = batch_header_at(bytes.data + offset);
        if (place->next_batch ? header.number != place->next_batch : file->number != place->first)
            return refuse_unreadable(refusal, place->tail.segment, place->tail.end, EBADMSG);
        if (!reader->replay->batch(reader->replay->context, bytes.data + offset, offset, refusal))
            return false;
        place->next_batch = header.number + 1;
        place->floor = header.floor;
        place->tail.file = file;
        place->tail.segment = file->number;
        place->tail.start = offset;
        place->tail.end = offset += batch_span(header.size);
        reader->is_torn = false;
    }
    reader->whole = (struct text){bytes.data, MIN(offset, bytes.size)};
    reader->is_torn |= batch_starts_at(bytes, file->salt, offset);
    return segment_find_batch(bytes, file->salt, offset + BATCH_ALIGNMENT) == bytes.size ||
           refuse_unreadable(refusal, file->number, offset, EBADMSG);
}

bool reader_take(struct reader *reader, uint32_t number, struct refusal *refusal)
{
    struct folder *folder = reader->folder;
    uint8_t key[DIGEST_KEY_BYTES];
    struct segment_file *file = segment_open(folder, number, reader->open_flags, key, refusal);
    if (!file)
        return false;
    if (!reader->place.first) {
        memcpy(folder->digest_key, key, sizeof key);
        reader->place = (struct reading_place){
            .first = number, .floor = 1, .tail = {file, number, .end = SEGMENT_HEADER_BYTES}};
    }
    reader->replay->segment(reader->replay->context, number, file);
    if (memcmp(folder->digest_key, key, sizeof key) != 0)
        return refuse(refusal, ERROR_IO,
                      SEGMENT_NAME_FORMAT " and " SEGMENT_NAME_FORMAT
                                          " come from different data folders",
                      reader->place.first, number);

    struct text bytes = TEXT("");
    int error = segment_load(file, reader->room, &bytes);
    return error ? refuse_unreadable(refusal, number, 0, error)
                 : take_batches(reader, file, bytes, refusal);
}

bool reader_has_enough(const struct reader *reader, struct refusal *refusal)
{
    return reader->place.floor >= reader->place.first ||
           refuse(refusal, ERROR_IO, SEGMENT_NAME_FORMAT " is missing", reader->place.floor);
}

enum { SPARE_SEGMENTS_USUAL = 4 };

bool reader_take_all(struct reader *reader, struct segment_range range, struct refusal *refusal)
{
    for (uint32_t number = range.first; number <= range.last; number++) {
        /* The last few are spare, and reading them would only fill the cache with zeros. */
        if (range.last - number > SPARE_SEGMENTS_USUAL)
            segment_read_ahead(reader->folder, number + 1);
        if (!reader_take(reader, number, refusal))
            return refusal_add_remedy(refusal, reader->folder);
    }
    return reader_has_enough(reader, refusal) || refusal_add_remedy(refusal, reader->folder);
}

bool refusal_add_remedy(struct refusal *refusal, const struct folder *folder)
{
    if (refusal->code != ERROR_IO)
        return false;
    char *path = g_shell_quote(folder->path);
    refusal_add(refusal,
                "; start from a backup, or save what can be read with: delayqd --data %s "
                "--salvage NEW_FOLDER",
                path);
    g_free(path);
    return false;
}
