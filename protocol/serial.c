#include "protocol/serial.h"

#include "protocol/names.h"
#include "protocol/words.h"

bool serial_parse(struct text text, struct serial *serial, struct error *err)
{
    const char *colon = memchr(text.data, ':', text.size);
    struct text source = {text.data, colon ? (size_t)(colon - text.data) : 0};
    struct text rest = text_after(text, source.size);
    *serial = (struct serial){.source = source};
    if (!source.size || source.size > SOURCE_BYTES_MAX ||
        text_span(source, '!', true) != source.size || !char_take(&rest, ':') ||
        !number_take(&rest, &serial->number) ||
        (char_take(&rest, ':') && !number_take(&rest, &serial->previous)) || rest.size)
        return error_set(err, ERROR_SYNTAX,
                         "serial= is SOURCE:NUMBER or SOURCE:NUMBER:PREVIOUS, with a source of up "
                         "to %d ASCII characters, as in serial=shop:17; '%s' is not",
                         SOURCE_BYTES_MAX, EXCERPT(text));
    return (serial->number < INT64_MAX &&
            (!serial->previous || serial->previous < serial->number)) ||
           error_set(err, ERROR_RANGE,
                     "the number of serial= is under 2^63 - 1, and above the previous one");
}

bool serial_check(struct text text, struct error *err)
{
    return serial_parse(text, &(struct serial){0}, err);
}
