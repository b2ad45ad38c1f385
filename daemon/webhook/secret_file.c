#include "daemon/webhook/secret_file.h"

#include "daemon/access/private.h"
#include "daemon/log/log.h"

#include <errno.h>
#include <glib.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <unistd.h>

enum { FILE_BYTES_MAX = 16 * 1024, NEW_KEY_BYTES = 32, NEW_LINE_BYTES_MAX = 64 };

#define UTF8_BOM "\xef\xbb\xbf"

static bool add_lines(char *rest, const char *path, struct signer *signer, struct error *err)
{
    size_t count_before = signer->count;
    for (unsigned number = 1; rest; number++) {
        char *line = rest;
        size_t size = strcspn(line, "\r\n");
        rest = line[size] ? line + size + 1 + g_str_has_prefix(line + size, "\r\n") : NULL;
        line[size] = '\0';
        /* Files that were joined have a mark at the start of each. */
        if (g_str_has_prefix(line, UTF8_BOM))
            line += strlen(UTF8_BOM);
        line[strcspn(line, "#")] = '\0';
        g_strstrip(line);

        char place[ERROR_BYTES_MAX];
        snprintf(place, sizeof place, "%s, line %u", path, number);
        if (*line && !signer_add(signer, text_of(line), place, err))
            return false;
    }
    return signer->count > count_before ||
           error_set(err, ERROR_SYNTAX, "%s holds no secret; it needs a line " SECRET_PREFIX "...",
                     path);
}

bool secret_file_read(const char *path, struct signer *signer, struct error *err)
{
    char content[FILE_BYTES_MAX + 1] = "";
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(content, 1, sizeof content, file) : 0;
    int failure = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);

    bool added = false;
    if (failure)
        error_set(err, ERROR_IO, "cannot read the secret file %s: %s", path, strerror(failure));
    else if (size > FILE_BYTES_MAX)
        error_set(err, ERROR_TOO_BIG,
                  "%s is too long for a secret file, which has at most %d bytes", path,
                  FILE_BYTES_MAX);
    else if (memchr(content, '\0', size))
        error_set(err, ERROR_SYNTAX, "%s is UTF-16 or not text; save it as UTF-8", path);
    else
        added = add_lines(content, path, signer, err);
    explicit_bzero(content, sizeof content);
    if (added)
        file_warn_unless_private(path);
    return added;
}

static bool generate(const char *path, struct error *err)
{
    unsigned char key[NEW_KEY_BYTES];
    if (RAND_priv_bytes(key, sizeof key) != 1)
        return error_set(err, ERROR_IO, "cannot get random bytes for the secret file %s", path);
    char line[NEW_LINE_BYTES_MAX];
    char *end = text_put(line, TEXT(SECRET_PREFIX));
    end += EVP_EncodeBlock((unsigned char *)end, key, sizeof key);
    *end++ = '\n';

    GError *error = NULL;
    bool written = g_file_set_contents_full(
        path, line, end - line, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600,
        &error);
    if (written)
        log_write(LOG_LEVEL_INFO, "made a secret for signing webhooks in %s", path);
    else
        error_set(err, ERROR_IO, "cannot make the secret file %s: %s", path, error->message);
    g_clear_error(&error);
    explicit_bzero(key, sizeof key);
    explicit_bzero(line, sizeof line);
    return written;
}

bool secret_file_read_default(const char *data_folder, struct signer *signer, struct error *err)
{
    char *path = g_build_filename(data_folder, DEFAULT_SECRET_NAME, NULL);
    bool is_missing = access(path, F_OK) != 0 && errno == ENOENT;
    bool added = (!is_missing || generate(path, err)) && secret_file_read(path, signer, err);
    g_free(path);
    return added;
}
