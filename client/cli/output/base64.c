#include "client/cli/output/base64.h"

#include "client/cli/output/output.h"

#include <resolv.h>

void base64_encode(struct buffer *out, struct text bytes)
{
    size_t room = (bytes.size + 2) / 3 * 4 + 1;
    char *to = reserve(out, room);
    out->end += (size_t)b64_ntop((const unsigned char *)bytes.data, bytes.size, to, room);
}

bool base64_decode(struct buffer *out, const char *text)
{
    size_t room = strlen(text) + 1;
    int size = b64_pton(text, (unsigned char *)reserve(out, room), room);
    out->end += size < 0 ? 0 : (size_t)size;
    return size >= 0;
}
