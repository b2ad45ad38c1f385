#include "protocol/names.h"

struct text text_without_credentials(struct text text, char *room, size_t room_size)
{
    size_t size = 0;
    for (size_t at = 0; at < text.size && size < room_size;) {
        room[size++] = text.data[at++];
        if (at < 3 || memcmp(text.data + at - 3, "://", 3) != 0)
            continue;
        /* Up to the word's last `@`, since a password may hold anything. */
        size_t host = at;
        for (size_t end = at; end < text.size && end - at < LINE_BYTES_MAX && text.data[end] != ' ';
             end++)
            if (text.data[end] == '@')
                host = end;
        for (int dots = host > at ? 3 : 0; dots && size < room_size; dots--)
            room[size++] = '.';
        at = host;
    }
    return (struct text){room, size};
}
