#include "daemon/options/table.h"

#include "daemon/net/address.h"
#include "protocol/names.h"

#define DAEMON(field) offsetof(struct options, field)
#define ENDPOINT(field) offsetof(struct endpoint_settings, field)

#define HOUR_US (3600 * US_PER_S)
enum { TRANSFERS_MAX = 65536 };

static bool is_queue_pattern(struct text value)
{
    struct error unused;
    value.size -= value.data[value.size - 1] == '*';
    return !value.size || queue_name_check(value, &unused);
}

/* clang-format off */
const struct option_row daemon_rows[] = {
    {"config", "FILE", VALUE_STRING, DAEMON(config),
     .not_in_file = true,
     .help = "Read options and endpoints from this file."},
    {"listen", "ADDR:PORT", VALUE_LIST, DAEMON(listen),
     .standard = "127.0.0.1:7733", .has_form = is_protocol_address,
     .other_forms = "[::1]:7733, tls://HOST:PORT or unix:PATH",
     .help = "Take commands on this address. Port 0 picks a free port, which the log names."},
    {"http", "ADDR:PORT", VALUE_LIST, DAEMON(http),
     .example = "127.0.0.1:7734", .has_form = is_http_address,
     .other_forms = "[::1]:7734, https://HOST:PORT or unix:PATH",
     .help = "Serve the dashboard, metrics and POST /command on this address."},
    {"http-host", "NAME", VALUE_LIST, DAEMON(http_hosts),
     .example = "delayq.example.org", .has_form = is_host, .reloads = true,
     .help = "Answer HTTP requests that reach the daemon by this name, too."},
    {"token-file", "FILE", VALUE_STRING, DAEMON(token_file),
     .example = "/etc/delayq/tokens", .reloads = true,
     .help = "Serve only clients that show a token of this file, or the one in " TOKEN_VARIABLE
             ", which has all rights. With neither, the daemon listens only on loopback and on "
             "Unix sockets."},
    {"tls-cert", "FILE", VALUE_STRING, DAEMON(tls.cert),
     .example = "/etc/delayq/cert.pem", .reloads = true,
     .help = "Show this PEM certificate, and the chain after it, on tls:// and https:// addresses."},
    {"tls-key", "FILE", VALUE_STRING, DAEMON(tls.key),
     .example = "/etc/delayq/key.pem", .reloads = true,
     .help = "Read the certificate's private key from this PEM file."},
    {"data", "DIR", VALUE_STRING, DAEMON(data),
     .standard = "./delayq-data",
     .help = "Keep the journal in this folder, which is made if it is missing."},
    {"max-payload", "SIZE", VALUE_SIZE, DAEMON(max_payload),
     .standard = "1MiB", .min = 1, .max = PAYLOAD_BYTES_MAX,
     .help = "Refuse a payload larger than this."},
    {"max-connections", "N", VALUE_NUMBER, DAEMON(max_connections),
     .standard = "16384", .min = 1, .max = 1000000,
     .help = "Serve at most this many clients at once."},
    {"max-memory", "SIZE", VALUE_SIZE, DAEMON(max_memory),
     .example = "2GiB", .min = INT64_C(32) << 20, .max = INT64_C(1) << 50,
     .help = "Refuse new jobs before memory passes this. Without it, the limit is three quarters "
             "of the machine's memory, or of the limit that the process runs under."},
    {"max-disk", "SIZE", VALUE_SIZE, DAEMON(max_disk),
     .example = "20GiB", .min = INT64_C(64) << 20, .max = INT64_C(1) << 41,
     .help = "Refuse new jobs before the data folder passes this. Without it, the limit is the disk."},
    {"history", "DURATION", VALUE_DURATION, DAEMON(history_us),
     .standard = "7d", .min = 0, .max = 3660 * 24 * HOUR_US,
     .help = "Remember for this long what became of each job. 0s turns history off, and removes it."},
    {"history-size", "SIZE", VALUE_SIZE, DAEMON(history_size),
     .standard = "1GiB", .min = INT64_C(1) << 20, .max = INT64_C(64) << 30,
     .help = "Forget the oldest history before it passes this. It counts within max-disk, and gives "
             "way to jobs."},
    {"stop-grace", "DURATION", VALUE_DURATION, DAEMON(stop_grace_us),
     .standard = "10s", .min = 0, .max = HOUR_US,
     .help = "On SIGTERM or SIGINT, and before a shard changes hands, wait at most this long for "
             "the jobs that are out to be answered."},
    {"log-level", "LEVEL", VALUE_CHOICE, DAEMON(log_level),
     .standard = "info", .choices = log_level_names, .reloads = true,
     .help = "Log events of this level and graver ones."},
    {"log-format", "FORMAT", VALUE_CHOICE, DAEMON(log_format),
     .standard = "text", .choices = (const char *const[]){"text", "json", NULL},
     .help = "With json, each line of the log is an object with time, level and message."},
    {"webhook-threads", "N", VALUE_NUMBER, DAEMON(webhooks.threads),
     .standard = "2", .min = 1, .max = WEBHOOK_THREADS_MAX, .reloads = true,
     .help = "Make webhook calls from this many threads. Each drives many calls at once."},
    {"webhook-concurrency", "N", VALUE_NUMBER, DAEMON(webhooks.concurrency),
     .standard = "64", .min = 1, .max = TRANSFERS_MAX, .reloads = true,
     .help = "Make at most this many calls at once to one named endpoint, or to one URL's origin."},
    {"webhook-transfers-max", "N", VALUE_NUMBER, DAEMON(webhooks.transfers_max),
     .standard = "1024", .min = 1, .max = TRANSFERS_MAX,
     .help = "Make at most this many calls at once to all endpoints together; fewer if memory "
             "or descriptors are short."},
    {"webhook-timeout", "DURATION", VALUE_DURATION, DAEMON(webhooks.timeout_us),
     .standard = "30s", .min = US_PER_MS, .max = HOUR_US, .reloads = true,
     .help = "Count a call as failed when it has taken this long."},
    {"webhook-allow", "CIDR", VALUE_LIST, DAEMON(webhooks.allow),
     .example = "127.0.0.0/8, 10.1.0.0/16", .reloads = true,
     .help = "Let a URL that a client gave reach this range or address, besides public ones."},
    {"webhook-secret-file", "FILE", VALUE_STRING, DAEMON(webhooks.secret_file),
     .example = "/etc/delayq/webhook.secret", .reloads = true,
     .help = "Sign webhooks with each whsec_ line of this file. Without it, a secret is made in "
             "the data folder."},
    {"webhook-ca-file", "FILE", VALUE_STRING, DAEMON(webhooks.ca_file),
     .example = "/etc/delayq/ca.pem", .reloads = true,
     .help = "Verify HTTPS servers against these PEM certificates, in place of the system's."},
    {"postgres", "CONNINFO", VALUE_STRING, DAEMON(postgres),
     .example = "host=db1,db2 dbname=delayq user=delayq",
     .help = "Join the cluster that keeps its journal in this PostgreSQL database."},
    {"shards", "N", VALUE_NUMBER, DAEMON(shards),
     .standard = "16", .min = 1, .max = 1024,
     .help = "Spread a new cluster's queues over this many shards."},
    {"cluster-listen", "ADDR:PORT", VALUE_STRING, DAEMON(cluster_listen),
     .example = "10.0.0.5:7735", .has_form = is_tcp_address,
     .help = "Take the other nodes' connections, which always use TLS, on this address. Without "
             "it, a free port on the host of listen is used."},
    {"cluster-advertise", "ADDR:PORT", VALUE_STRING, DAEMON(cluster_advertise),
     .example = "node1.example.org:7735", .has_form = is_tcp_address,
     .help = "Tell the other nodes to dial this address, in place of cluster-listen."},
    {"cluster-lease", "DURATION", VALUE_DURATION, DAEMON(cluster_lease_us),
     .standard = "3s", .min = 500 * US_PER_MS, .max = HOUR_US,
     .help = "Let the other nodes take this one's shards once it has been silent for this long."},
    {"cluster-role", "ROLE", VALUE_CHOICE, DAEMON(cluster_role),
     .standard = "full", .choices = (const char *const[]){"full", "router", NULL},
     .help = "A router takes clients as any node does, but owns no shards."},
    {0},
};

const struct option_row endpoint_rows[] = {
    {"url", "URL", VALUE_STRING, ENDPOINT(url),
     .required = true, .example = "https://billing.example.org/hooks/delayq",
     .help = "Send the POST to this URL. It is trusted, so webhook-allow does not apply."},
    {"queues", "QUEUE", VALUE_LIST, ENDPOINT(queues),
     .example = "invoices, shop.*", .has_form = is_queue_pattern,
     .help = "Let tokens that have a prefix use this endpoint for this queue, or for all that "
             "start with what stands before a *. Without it, no such token may use the endpoint."},
    {"header", "HEADER", VALUE_LINES, ENDPOINT(headers),
     .example = "X-Team: billing",
     .help = "Add this header to each call."},
    {"allow-header", "NAME", VALUE_LIST, ENDPOINT(allowed_headers),
     .example = "X-Request-Id, X-Tenant",
     .help = "Send a job's own header of this name. Of the others, only traceparent and "
             "tracestate are sent."},
    {"secret", "SECRET", VALUE_LINES, ENDPOINT(secrets),
     .example = "whsec_...",
     .help = "Sign with this secret, in place of the daemon's."},
    {"secret-file", "FILE", VALUE_STRING, ENDPOINT(secret_file),
     .example = "/etc/delayq/billing.secret",
     .help = "Sign with each whsec_ line of this file, in place of the daemon's secrets."},
    {"ca-file", "FILE", VALUE_STRING, ENDPOINT(ca_file),
     .example = "/etc/delayq/billing-ca.pem",
     .help = "As webhook-ca-file, for this endpoint."},
    {"timeout", "DURATION", VALUE_DURATION, ENDPOINT(timeout_us),
     .example = "5s", .min = US_PER_MS, .max = HOUR_US,
     .help = "As webhook-timeout, for this endpoint."},
    {"concurrency", "N", VALUE_NUMBER, ENDPOINT(concurrency),
     .example = "8", .min = 1, .max = TRANSFERS_MAX,
     .help = "As webhook-concurrency, for this endpoint."},
    {0},
};

const struct option_row action_rows[] = {
    [ACTION_CHECK] = {"check-config",
     .help = "Check the options, the config file and the files that they name."},
    [ACTION_HEALTH_CHECK] = {"health-check",
     .help = "Ask the daemon at the first http address whether it is ready, and exit with 0 if so, "
             "or else with 1."},
    [ACTION_MAKE_TOKEN] = {"make-token", "[RIGHTS]", .standard = "all",
     .help = "Add a new token to the token-file, and print it. RIGHTS are put, consume, read, "
             "admin, webhook or all (the default), and perhaps a prefix of queue names, as in "
             "put,read,prefix=billing. With no token-file, print the line for one."},
    [ACTION_BACKUP] = {"backup", "DIR",
     .help = "Copy the data folder to DIR, also while a daemon runs on it."},
    [ACTION_CHECK_DATA] = {"check-data",
     .help = "Report the data folder's health and contents."},
    [ACTION_SALVAGE] = {"salvage", "DIR",
     .help = "Write all that can be read of a damaged data folder to DIR."},
    [ACTION_TEST_CLOCK] = {"test-clock",
     .help = "For your own tests: serve from a temporary folder until stopped, under a clock that "
             "stands still but for ADVANCE."},
    [ACTION_HELP] = {"help", .help = "Print this text. Also -h."},
    [ACTION_VERSION] = {"version", .help = "Print the version. Also -V."},
    [ACTION_RUN] = {0},
};
/* clang-format on */

_Static_assert(sizeof daemon_rows / sizeof *daemon_rows <= OPTION_ROWS_MAX, "too many rows");
_Static_assert(sizeof endpoint_rows / sizeof *endpoint_rows <= OPTION_ROWS_MAX, "too many rows");
