#pragma once

/* A small file of lines, as people save them. */

#include "protocol/reply.h"

enum { TEXT_FILE_BYTES_MAX = 1024 * 1024 };

/* Without a byte order mark. An error calls it by `noun`. Deinit `content` either way. */
bool text_file_load(const char *path, const char *noun, struct buffer *content, struct error *err);

/* Trimmed. A line ends with LF, CRLF or CR. */
struct text text_file_take_line(struct text *rest);

/* Refuses characters that come with text pasted from a page, and cannot be seen in an editor. */
bool text_file_check_line(struct text line, struct error *err);
