#pragma once

/* Finds the operation that a path stands for, and the names in it. */

#include "daemon/api/operations.h"

struct api_path {
    enum resource resource;
    struct text queue, id, word;
    bool queue_is_prefix;
};

/* Cut up what follows API_PREFIX. The names are left as they were sent. False if no operation can
 * have such a path. */
bool path_split(struct text text, struct api_path *path);

/* The first from `from` on that has this path, by whatever method; or NULL. */
const struct operation *path_find(const struct api_path *path, const struct operation *from);

/* Say that there is no such path, and which was likely meant. Always false. */
bool path_refuse(const struct api_path *path, struct error *err);

/* Decode and check the names, where they are: the path's text must be writable. */
bool path_decode(struct api_path *path, const struct operation *operation, struct error *err);

/* Replace each %XX of a writable text with its byte. */
bool percent_decode(struct text *text, struct error *err);

/* Take what comes before `separator` off the front, and drop that too. Once the last part is taken,
 * the data of `rest` is NULL. */
struct text part_take(struct text *rest, char separator);
