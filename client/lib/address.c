#include "client/lib/address.h"

#include "client/delayq.h"
#include "protocol/words.h"

#include <sys/un.h>

static bool take_prefix(struct text *rest, struct text prefix)
{
    bool found = text_starts_with(*rest, prefix);
    *rest = text_after(*rest, found ? prefix.size : 0);
    return found;
}

static bool read_host_and_port(struct text rest, struct server_name *name)
{
    bool bracketed = char_take(&rest, '[');
    struct text host = {rest.data, 0};
    while (host.size < rest.size &&
           !strchr(bracketed ? "] \t\r\n" : ":/ \t\r\n", rest.data[host.size]))
        host.size++;
    rest = text_after(rest, host.size);
    if (!host.size || host.size > HOST_BYTES_MAX || (bracketed && !char_take(&rest, ']')))
        return false;
    if (!rest.size)
        rest = text_of(strrchr(DELAYQ_DEFAULT_SERVER, ':'));
    int64_t port;
    if (!char_take(&rest, ':') || rest.size > PORT_BYTES_MAX || !number_read(rest, &port) ||
        port < 1 || port > UINT16_MAX)
        return false;
    text_put(name->host, host);
    text_put(name->port, rest);
    return true;
}

static bool read_name(struct text text, struct server_name *name)
{
    *name = (struct server_name){.kind = take_prefix(&text, TEXT("tls://"))  ? SERVER_TLS
                                         : take_prefix(&text, TEXT("unix:")) ? SERVER_UNIX
                                                                             : SERVER_TCP};
    if (name->kind != SERVER_UNIX)
        return read_host_and_port(text, name);
    if (!text.size || text.size >= sizeof((struct sockaddr_un *)0)->sun_path)
        return false;
    text_put(name->host, text);
    return true;
}

size_t server_list_parse(const char *list, struct server_name names[SERVERS_MAX])
{
    for (size_t count = 0; count < SERVERS_MAX; list++) {
        struct text item = {list, strcspn(list, ",")};
        if (!read_name(blanks_skip(item), &names[count++]))
            return 0;
        list += item.size;
        if (!*list)
            return count;
    }
    return 0;
}
