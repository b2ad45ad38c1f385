#include "client/connection/connection.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { TOKEN_FILE_BYTES_MAX = 16 * 1024 };

static const char *flag_or_variable(const char *flag, const char *name)
{
    const char *variable = getenv(name);
    return flag ? flag : variable && *variable ? variable : NULL;
}

const char *chosen_server(const char *flag)
{
    const char *server = flag_or_variable(flag, "DELAYQ_SERVER");
    return server ? server : DELAYQ_DEFAULT_SERVER;
}

/* The first word outside comments, so that the daemon's own file will do. The path is never
 * quoted, in case someone has given the token in its place. */
static bool read_token(const char *path, struct buffer *token, struct error *err)
{
    char contents[TOKEN_FILE_BYTES_MAX + 1] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(err, ERROR_IO, "cannot open the token's file: %s", strerror(errno));
    struct text text = {contents, fread(contents, 1, TOKEN_FILE_BYTES_MAX, file)};
    fclose(file);
    const char *word = contents + (text_starts_with(text, TEXT("\xEF\xBB\xBF")) ? 3 : 0);
    while (*(word += strspn(word, " \t\r\n")) == '#')
        word += strcspn(word, "\r\n");
    buffer_add(token, (struct text){word, strcspn(word, " ,\t\r\n")});
    buffer_add(token, (struct text){"", 1});
    return (buffer_size(token) > 1 && !token->failed && !memchr(text.data, '\0', text.size)) ||
           error_set(err, ERROR_SYNTAX, "the token's file holds no token, or is not UTF-8");
}

bool connection_options(struct connection_flags flags, struct delayq_options *options,
                        struct buffer *token, struct error *err)
{
    options->server = chosen_server(flags.server);
    options->ca_file = flag_or_variable(flags.ca_file, "DELAYQ_CA_FILE");
    options->token = flag_or_variable(NULL, "DELAYQ_TOKEN");
    const char *path = flag_or_variable(flags.token_file, "DELAYQ_TOKEN_FILE");
    if (!path || (options->token && !flags.token_file))
        return true;
    if (!read_token(path, token, err))
        return false;
    options->token = buffer_text(token).data;
    return true;
}
