#pragma once

/* Which files of a damaged folder belong to its journal, and in what order. */

#include "daemon/offline/scanner.h"

struct found_segment {
    uint32_t name; /* the number in its file's name */
    bool has_label;
    struct segment_label label; /* without one, only the number is set: to `name` */
};

/* The found_segments in order, or NULL. It lists those that it leaves out, and gives the scanner's
 * copy its digest key. */
GArray *survey_segments(struct folder *source, struct scanner *scanner);

/* Read the file into `room`, with zeros for each page that the disk does not give. */
struct text found_segment_read(struct folder *source, const struct found_segment *segment,
                               char *room);
