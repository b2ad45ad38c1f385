#pragma once

#include "protocol/buffer.h"

#include <iconv.h>

/* Enough for the largest payload with every byte escaped. */
enum { IMPORT_LINE_BYTES_MAX = 32 * 1024 * 1024 };

/* The lines of a file in UTF-8, or in UTF-16 with its byte order mark, which is what PowerShell's
 * `>` makes. They end in LF, CRLF or CR. Set `fd` and zero the rest. */
struct lines {
    int fd;
    uint64_t number;    /* of the last line returned */
    int64_t bytes_read; /* of the file */
    int error;          /* an errno, if the file could not be read to its end */
    bool started, ended, is_utf16, after_cr, too_long;
    iconv_t from_utf16;
    struct buffer raw, text;
    size_t without_lf, without_cr; /* bytes at the front of `text` known to hold none */
};

enum line_result {
    LINE_READ,
    LINE_TOO_LONG, /* and skipped */
    LINE_STARVED,  /* call lines_fill */
    LINE_NO_MORE,
};

/* The line lasts until the next lines_fill. */
enum line_result lines_next(struct lines *lines, struct text *line);

/* Read once, which may block. */
void lines_fill(struct lines *lines);
void lines_deinit(struct lines *lines);
