#include "daemon/offline/history.h"

#include "daemon/folder/history_files.h"
#include "daemon/history/archive.h"
#include "daemon/journal/events.h"

#include <errno.h>
#include <stdio.h>

/* A file that was read in one piece, as a daemon may put another in its place at any time. */
struct loaded_file {
    struct history_files files;
    struct text bytes;
};

static int read_loaded(struct history_files *files, uint32_t number, size_t offset, char *data,
                       size_t size)
{
    (void)number;
    struct text bytes = ((struct loaded_file *)files)->bytes;
    if (offset + size > bytes.size)
        return EBADMSG;
    memcpy(data, bytes.data + offset, size);
    return 0;
}

/* Fill `cut` with the chunk's events before that place. */
static int cut_chunk(const struct chunk_source *source, uint64_t end, struct chunk *cut)
{
    const struct chunk_header *whole = source->header;
    chunk_restart(cut, (struct chunk_header){.number = whole->number,
                                             .through = end,
                                             .since_us = whole->since_us,
                                             .follows_gap = whole->follows_gap});
    char room[BLOCK_BYTES];
    int error = 0;
    for (uint32_t block = 0; !error && block < whole->block_count; block++) {
        struct text events;
        error = chunk_read_block(source, block, room, &events);
        for (struct job_event event = {0};
             !error && event_take(&events, &event) && (uint64_t)event.place < end;)
            error = chunk_add(cut, &event);
    }
    return error;
}

/* Returns an errno of the copy. `*is_last` is set if later files have only later events. */
static int back_up_file(const struct folder *folder, uint32_t number, uint64_t end,
                        struct history_files *to, bool *is_last)
{
    g_autofree char *path = g_strdup_printf("%s/" HISTORY_NAME_FORMAT, folder->path, number);
    g_autofree char *bytes = NULL;
    g_autoptr(GError) failure = NULL;
    struct loaded_file file = {.files.read = read_loaded};
    if (!g_file_get_contents(path, &bytes, &file.bytes.size, &failure) &&
        failure->code == G_FILE_ERROR_NOENT)
        return 0;
    file.bytes.data = bytes;
    struct chunk_header header;
    struct chunk cut = {.seed = archive_seed(folder->digest_key), .bytes_max = CHUNK_BYTES_MAX};
    struct chunk_source source = {&header, NULL, &file.files, cut.seed};
    int error = chunk_read_header(&file.files, cut.seed, number, &header);
    *is_last = !error && header.through > end;
    if (!error)
        error = *is_last ? cut_chunk(&source, end, &cut) : chunk_check(&source);
    if (error)
        printf(HISTORY_NAME_FORMAT
               " cannot be read whole, and is left out. No job is lost by that.\n",
               number);
    error = error ? 0 : to->write(to, number, 0, *is_last ? chunk_seal(&cut) : file.bytes);
    chunk_deinit(&cut);
    return error;
}

bool back_up_history(const struct folder_reader *reader, struct copy *copy, struct error *err)
{
    struct folder_history from = folder_history_of(reader->folder),
                          to = folder_history_of(&copy->folder);
    uint64_t end = place_of(reader->place.tail.segment, reader->place.tail.end);
    struct buffer numbers = {0};
    int error = from.files.list(&from.files, &numbers);
    bool is_last = !reader->place.next_batch;
    for (uint32_t number; !error && !is_last && numbers_take(&numbers, &number);)
        error = back_up_file(reader->folder, number, end, &to.files, &is_last);
    buffer_deinit(&numbers);
    return copy_succeeded(copy, error, err);
}

void check_history(const struct folder *folder)
{
    struct folder_history history = folder_history_of(folder);
    struct buffer numbers = {0};
    history.files.list(&history.files, &numbers);
    uint64_t events = 0, bytes = 0;
    for (uint32_t number; numbers_take(&numbers, &number);) {
        struct chunk_header header;
        struct chunk_source source = {&header, NULL, &history.files,
                                      archive_seed(folder->digest_key)};
        int error = chunk_read_header(&history.files, source.seed, number, &header);
        if (!error)
            error = chunk_check(&source);
        if (error) {
            printf("history     " HISTORY_NAME_FORMAT ": %s; this loses events, and no job\n",
                   number, error == EBADMSG ? "damaged" : strerror(error));
            continue;
        }
        events += header.event_count;
        bytes += chunk_file_bytes(&header);
    }
    buffer_deinit(&numbers);
    printf("history     %ju events in %ju bytes, beside those still in the journal\n",
           (uintmax_t)events, (uintmax_t)bytes);
}
