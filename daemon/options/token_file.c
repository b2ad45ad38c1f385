#include "daemon/options/token_file.h"

#include "daemon/access/private.h"
#include "daemon/options/table.h"
#include "daemon/options/text_file.h"
#include "daemon/options/value.h"
#include "protocol/names.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

#define RIGHTS "put, consume, read, admin, webhook or all"
#define PREFIX_KEY "prefix="

enum { NEW_TOKEN_RANDOM_BYTES = 24 };

static bool is_separator(char c)
{
    return c == ' ' || c == '\t' || c == ',';
}

/* Empty at the end of the line, and at a comment. */
static struct text take_word(struct text *rest)
{
    while (rest->size && is_separator(rest->data[0]))
        *rest = text_after(*rest, 1);
    struct text word = {rest->data, 0};
    if (text_starts_with(*rest, TEXT("#")))
        return word;
    while (word.size < rest->size && !is_separator(rest->data[word.size]))
        word.size++;
    *rest = text_after(*rest, word.size);
    return word;
}

static bool parse_prefix(struct text prefix, struct grant *grant, struct error *err)
{
    if (grant->prefix_size)
        return error_set(err, ERROR_SYNTAX, "a token has at most one prefix");
    if (prefix.size && prefix.data[prefix.size - 1] == '*')
        prefix.size--;
    struct error unused;
    if (!queue_name_check(prefix, &unused) || strchr("\"'", prefix.data[0]))
        return error_set(err, ERROR_SYNTAX,
                         "a prefix is the start of queues' names, with no space or quotes, as "
                         "in " PREFIX_KEY "billing; leave it out for all queues");
    grant->prefix_size = (size_t)(text_put(grant->prefix, prefix) - grant->prefix);
    return true;
}

static uint32_t rights_named(struct text word)
{
    for (unsigned bit = 0; right_names[bit]; bit++)
        if (text_equal_nocase(word, text_of(right_names[bit])))
            return 1U << bit;
    return text_equal_nocase(word, TEXT("all")) ? RIGHTS_ALL : 0;
}

static bool add_to_grant(struct text word, struct grant *grant, struct error *err)
{
    size_t key_size = strlen(PREFIX_KEY);
    if (text_equal_nocase(text_cut(word, key_size), TEXT(PREFIX_KEY)))
        return parse_prefix(text_after(word, key_size), grant, err);
    uint32_t rights = rights_named(word);
    grant->rights |= rights;
    if (rights)
        return true;
    const char *meant = nearest_word(word, right_names);
    return meant ? error_set(err, ERROR_UNKNOWN, "unknown right; did you mean %s?", meant)
                 : error_set(err, ERROR_UNKNOWN,
                             "unknown right; there are " RIGHTS
                             ", and a prefix is written " PREFIX_KEY "billing");
}

static bool parse_grant(struct text rest, struct grant *grant, struct error *err)
{
    *grant = (struct grant){0};
    for (struct text word; (word = take_word(&rest)).size;)
        if (!add_to_grant(word, grant, err))
            return false;
    return grant->rights ||
           error_set(err, ERROR_SYNTAX, "the token needs its rights after it: " RIGHTS);
}

/* The characters that an HTTP bearer token may have. */
static bool check_token(struct text token, const char *lead, struct error *err)
{
    bool is_valid = token.size >= TOKEN_BYTES_MIN && token.size <= TOKEN_BYTES_MAX;
    for (size_t i = 0; i < token.size; i++)
        is_valid &= g_ascii_isalnum(token.data[i]) || strchr("-._~+/=", token.data[i]);
    return is_valid || error_set(err, ERROR_SYNTAX,
                                 "%s, which is %d to %d letters, digits or "
                                 "-._~+/= with no quotes; delayqd --make-token makes one",
                                 lead, TOKEN_BYTES_MIN, TOKEN_BYTES_MAX);
}

static bool add_line(struct tokens *tokens, struct text line, struct error *err)
{
    struct text rest = line;
    struct text token = take_word(&rest);
    struct grant grant;
    return !token.size ||
           (text_file_check_line(line, err) &&
            check_token(token, "a line starts with its token", err) &&
            parse_grant(rest, &grant, err) &&
            (tokens_add(tokens, token, &grant) ||
             error_set(err, ERROR_SYNTAX, "an earlier line has the same token; keep one")));
}

/* `ends_line` tells whether another line could be added as it is. */
static bool read_into(struct tokens *tokens, const char *path, bool *ends_line, struct error *err)
{
    struct buffer content = {0};
    struct error cause;
    bool is_valid = text_file_load(path, "token file", &content, &cause)
                        ? file_is_private(path, err)
                        : error_set(err, cause.code, "%s: %s", path, cause.message);
    struct text rest = buffer_text(&content);
    *ends_line = !rest.size || rest.data[rest.size - 1] == '\n';
    for (int number = 1; is_valid && rest.size; number++)
        is_valid = add_line(tokens, text_file_take_line(&rest), &cause) ||
                   error_set(err, cause.code, "%s:%d: %s", path, number, cause.message);
    if (content.memory)
        explicit_bzero(content.memory, content.end);
    buffer_deinit(&content);
    return is_valid;
}

struct tokens *token_file_read(const char *path, struct error *err)
{
    struct tokens *tokens = tokens_create();
    bool ends_line;
    if (read_into(tokens, path, &ends_line, err) &&
        (tokens_count(tokens) ||
         error_set(err, ERROR_SYNTAX,
                   "%s holds no token; add one with: delayqd --make-token --token-file %s", path,
                   path)))
        return tokens;
    tokens_destroy(tokens);
    return NULL;
}

bool token_variable_add(struct tokens *tokens, const char *value, struct error *err)
{
    /* A secret that was made from a file keeps its line end, and --make-token prints the rights. */
    struct text rest = text_of(value);
    struct text line = text_file_take_line(&rest);
    struct text token = take_word(&line);
    struct grant grant = {.rights = RIGHTS_ALL};
    struct text rights = text_trim(line);
    if (rest.size || (rights.size && !text_equal_nocase(rights, TEXT("all"))))
        return error_set(err, ERROR_SYNTAX,
                         TOKEN_VARIABLE " holds one token, with all rights; put several, or one "
                                        "with fewer rights, in a token-file");
    return check_token(token, TOKEN_VARIABLE " must hold a token", err) &&
           (tokens_add(tokens, token, &grant) ||
            error_set(err, ERROR_SYNTAX, TOKEN_VARIABLE " is in the token-file too; keep one"));
}

/* Only to a file that the daemon would accept. */
static bool append_line(const char *path, const char *line, struct error *err)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(err, ERROR_IO, "cannot write to %s: %s", path, strerror(errno));
    struct tokens *tokens = tokens_create();
    bool ends_line;
    bool is_added = read_into(tokens, path, &ends_line, err);
    tokens_destroy(tokens);
    if (is_added && (dprintf(fd, "%s%s\n", ends_line ? "" : "\n", line) < 0 || fsync(fd) != 0))
        is_added = error_set(err, ERROR_IO, "cannot write to %s: %s", path, strerror(errno));
    close(fd);
    return is_added;
}

bool token_make(const char *path, const char *rights, struct buffer *shown, struct error *err)
{
    struct grant grant;
    if (!text_file_check_line(text_of(rights), err) || !parse_grant(text_of(rights), &grant, err))
        return false;
    uint8_t random[NEW_TOKEN_RANDOM_BYTES];
    char token[sizeof "dq_" + 2 * sizeof random] = "dq_";
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(token + strlen("dq_"), 2 * sizeof random + 1, random, sizeof random);

    char *line = g_strjoin(" ", token, rights, NULL);
    bool is_made = !path || append_line(path, line, err);
    if (is_made)
        buffer_printf(shown, "%s\n", path ? token : line);
    g_free(line);
    return is_made;
}
