#include "tests/cluster/pgbouncer.h"

#include "tests/net/secure.h"
#include "tests/support/scratch.h"

#include <sys/stat.h>
#include <unistd.h>

struct child pgbouncer_start(const struct postgres *postgres, int port, const char *mode)
{
    struct tls_files identity = secure_make_identity("P-256");
    const char *users =
        scratch_file("users", TEXT("\"delayq\" \"\"\n\"relay\" \"\"\n\"shop\" \"\"\n"));
    g_autofree char *settings = g_strdup_printf(
        "[databases]\npostgres = host=127.0.0.1 port=%d\n"
        "[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\n"
        "server_login_retry = 0.05\nauth_type = trust\nauth_file = %s\n"
        "pool_mode = %s\npkt_buf = 65536\nclient_tls_sslmode = require\n"
        "client_tls_cert_file = %s\nclient_tls_key_file = %s\n",
        postgres->servers[0].port, port, users, mode, identity.cert, identity.key);
    const char *path = scratch_file("pgbouncer.ini", text_of(settings));
    for (const char *const *file = STRINGS(path, users, identity.cert, identity.key); *file;
         file++) {
        chmod(*file, 0644);
        g_autofree char *folder = g_path_get_dirname(*file);
        chmod(folder, 0711);
    }
    const char *const *command =
        STRINGS("setpriv", "--reuid", "postgres", "--regid", "postgres", "--clear-groups",
                "--pdeathsig", "KILL", "/usr/sbin/pgbouncer", path);
    struct child child =
        child_start(getuid() ? STRINGS("/usr/sbin/pgbouncer", path) : command, NULL);
    g_free(child_await(&child, child.err_path, "*process up*"));
    return child;
}
