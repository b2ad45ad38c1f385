#include "daemon/net/tls.h"

#include "daemon/access/private.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

static SSL_CTX *create_context(void)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context)
        return NULL;
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* A cut stream does no harm: a last line with no line end is never run. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    /* One record for each read, so that a run of key updates cannot hold the loop. */
    SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    /* An empty passphrase, in place of a prompt on the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    return context;
}

static bool refuse_file(const char *option, const char *path, const char *wanted, struct error *err)
{
    unsigned long error = ERR_get_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(error))
        return error_set(err, ERROR_IO, "cannot read %s %s: %s", option, path,
                         strerror(ERR_GET_REASON(error)));
    const char *reason = ERR_reason_error_string(error);
    return error_set(err, ERROR_SYNTAX, "%s %s must hold %s (OpenSSL says: %s)", option, path,
                     wanted, reason ? reason : "no match");
}

static bool load_identity(SSL_CTX *context, const struct tls_files *files, struct error *err)
{
    if (!SSL_CTX_use_certificate_chain_file(context, files->cert))
        return refuse_file("tls-cert", files->cert, "a PEM certificate, then its chain", err);
    if (!SSL_CTX_use_PrivateKey_file(context, files->key, SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(context))
        return refuse_file("tls-key", files->key, "the PEM key of tls-cert, with no passphrase",
                           err);
    return file_is_private(files->key, err);
}

bool tls_init(struct tls *tls, const struct tls_files *files, struct error *err)
{
    *tls = (struct tls){0};
    if (!files->cert != !files->key)
        return error_set(err, ERROR_SYNTAX,
                         "tls-cert and tls-key go together; they may name the same file");
    if (!files->cert)
        return true;
    ERR_clear_error();
    tls->server = create_context();
    return tls->server ? load_identity(tls->server, files, err)
                       : error_set(err, ERROR_FULL, "cannot set up OpenSSL");
}

void tls_deinit(struct tls *tls)
{
    SSL_CTX_free(tls->server);
    *tls = (struct tls){0};
}
