#pragma once

#include "tests/daemon/scene.h"
#include "tests/support/scratch.h"

enum { WHOLE = 0, DAMAGED = 1, NOT_DONE = 3 };

const char *new_folder_path(void);
const char *copy_of(const char *folder);
const char *segment_path(const char *folder, unsigned number);

/* Run delayqd on `data` with a flag and its value, if any. It must exit with `status`, and its
 * stdout and stderr, joined, must match the pattern. */
void run_tool(const char *data, const char *flag, const char *value, int status,
              const char *pattern);

/* The daemon refuses to start on the folder, with a log that matches. */
void expect_refusal(const char *data, const char *pattern);

/* Every name, size, time and byte in the folder, as one text. It need not be freed. */
const char *fingerprint(const char *folder);

void overwrite(const char *path, size_t offset, struct text bytes);
void flip_bit(const char *path, size_t offset, int bit);
void zero_bytes(const char *path, size_t offset, size_t size);

/* Where the text first is in the file. */
size_t offset_of(const char *path, const char *text);

/* What a start would read. */
struct reading_back {
    bool is_whole;
    const char *err;
    const char *jobs; /* of each job record in turn: "id=payload ", with the payload cut at 20 */
    size_t last_batch_start, last_batch_end;
};
struct reading_back read_back(const char *path);
