#include "daemon/offline/survey.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096 };

static bool read_labels(struct folder *source, GArray *found, struct error *err)
{
    g_autoptr(GArray) numbers = folder_list(source, err);
    for (guint at = 0; numbers && at < numbers->len; at++) {
        uint32_t name = g_array_index(numbers, uint32_t, at);
        struct found_segment segment = {.name = name, .label.number = name};
        segment.has_label = segment_read_label(source, name, &segment.label, err);
        if (!segment.has_label && err->code != ERROR_IO)
            return false;
        g_array_append_val(found, segment);
    }
    return numbers != NULL;
}

static bool has_key(const struct found_segment *segment, const uint8_t *key)
{
    return memcmp(segment->label.digest_key, key, DIGEST_KEY_BYTES) == 0;
}

/* The key that most of the segments have. */
static bool elect_key(const GArray *found, uint8_t key[DIGEST_KEY_BYTES])
{
    size_t lead = 0;
    bool is_elected = false;
    for (guint at = 0; at < found->len; at++) {
        const struct found_segment *segment = &g_array_index(found, struct found_segment, at);
        if (!segment->has_label)
            continue;
        if (!lead)
            memcpy(key, segment->label.digest_key, DIGEST_KEY_BYTES);
        lead = has_key(segment, key) ? lead + 1 : lead - 1;
        is_elected = true;
    }
    return is_elected;
}

static int compare_places(const void *a, const void *b)
{
    uint32_t first = ((const struct found_segment *)a)->label.number;
    uint32_t second = ((const struct found_segment *)b)->label.number;
    return (first > second) - (first < second);
}

GArray *survey_segments(struct folder *source, struct scanner *scanner)
{
    uint8_t *key = scanner->copy->folder.digest_key;
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct found_segment));
    if (!read_labels(source, found, scanner->err))
        return NULL;
    if (!elect_key(found, key)) {
        error_set(scanner->err, ERROR_IO,
                  "no segment has a whole header, and without one its jobs cannot be told apart");
        return NULL;
    }
    GArray *ours = g_array_new(false, false, sizeof(struct found_segment));
    for (guint at = 0; at < found->len; at++) {
        const struct found_segment *segment = &g_array_index(found, struct found_segment, at);
        if (segment->has_label && !has_key(segment, key))
            printf("left out: " SEGMENT_NAME_FORMAT " comes from another data folder\n",
                   segment->name);
        else
            g_array_append_val(ours, *segment);
    }
    g_array_sort(ours, compare_places);
    return ours;
}

struct text found_segment_read(struct folder *source, const struct found_segment *segment,
                               char *room)
{
    memset(room, 0, SEGMENT_BYTES_MAX);
    int fd = openat(source->fd, segment_name(segment->name).string, O_RDONLY | O_CLOEXEC);
    for (size_t at = 0; fd >= 0 && at < SEGMENT_BYTES_MAX; at += PAGE_BYTES)
        if (pread(fd, room + at, PAGE_BYTES, (off_t)at) == 0)
            break;
    if (fd >= 0)
        close(fd);
    return (struct text){room, SEGMENT_BYTES_MAX};
}
