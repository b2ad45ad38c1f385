#include "tests/sim/peer.h"

#include "tests/sim/fakes/kernel.h"
#include "tests/sim/tap.h"

struct peer sim_peers[PEERS_MAX];

static void notify(struct session_owner *owner)
{
    struct peer *peer = OWNER(owner, struct peer, owner);
    peer->has_output = session_output(peer->session).size != 0;
    enum session_phase phase = session_phase(peer->session);
    if (phase == SESSION_READING)
        peer->is_listened_to = true;
    if (phase != SESSION_FINISHED || peer->has_output)
        return;
    bool is_excused = fake_kernel.memory_failed || model.is_stopping || peer->was_dropped;
    insist(is_excused || (peer->client->is_leaving && !peer->owed),
           "client %d is cut off, and is owed %ld replies", peer->client->number, peer->owed);
    peer_close(peer);
}

void peer_connect(struct peer *peer, struct sessions *sessions)
{
    *peer = (struct peer){
        .owner = {notify},
        .session = session_create(sessions, &peer->owner, &tap_codec, gate_with_grant(GRANT_ALL)),
        .client = model_connect(),
        .unsent = g_string_new(""),
        .unread = g_string_new(""),
        .is_listened_to = true,
        .tags = g_array_new(false, false, sizeof(uint64_t)),
        .pattern_style = (int)roll(4),
    };
    peer->client->number = (int)(peer - sim_peers);
    trace("client %d connects", peer->client->number);
}

void peer_close(struct peer *peer)
{
    trace("client %d is gone", peer->client->number);
    peer->client->is_leaving = true;
    session_destroy(peer->session);
    model_disconnect(peer->client);
    g_string_free(peer->unsent, true);
    g_string_free(peer->unread, true);
    g_array_unref(peer->tags);
    g_free(peer->paging);
    *peer = (struct peer){0};
}

void peer_say(struct peer *peer, const char *format, ...)
{
    size_t start = peer->unsent->len;
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(peer->unsent, format, arguments);
    va_end(arguments);
    const char *line = peer->unsent->str + start;
    trace("client %d > %.*s", peer->client->number, (int)MIN(strcspn(line, "\n"), 200), line);
    g_string_append(peer->unsent, "\r\n");
    peer->owed++;
}

bool peer_send(struct peer *peer, size_t size, struct reading reading)
{
    bool ends = !peer->unsent->len && peer->wants_to_end && !peer->has_ended;
    if (!peer->is_listened_to || (!peer->unsent->len && !ends))
        return false;
    enum session_phase phase = session_phase(peer->session);
    if (phase != SESSION_READING) {
        peer->is_listened_to = phase == SESSION_BUSY;
        return false;
    }
    size = MIN(size, peer->unsent->len);
    peer->has_ended = ends;
    peer->client->is_leaving = peer->client->is_leaving || ends;
    fake_kernel.is_in_daemon = true;
    session_receive(peer->session, (struct text){peer->unsent->str, size}, ends, reading);
    fake_kernel.is_in_daemon = false;
    g_string_erase(peer->unsent, 0, (gssize)size);
    return true;
}

static void take_reply(struct peer *peer, const char *line)
{
    if (*line == '#')
        return;
    insist(peer->owed-- > 0, "\"%s\" answers no command", line);
    if (model_reply_arrives(peer->client, line) || !model.is_listening)
        return;
    insist(g_str_has_prefix(line, "ERR ") && peer->misplaced-- > 0,
           "\"%.200s\" is not the next reply that was decided", line);
}

/* Returns how many bytes the first reply or frame has; 0 until all are there. */
static size_t take_message(struct peer *peer, struct text bytes)
{
    const char *end = memmem(bytes.data, bytes.size, "\r\n", 2);
    if (!end)
        return 0;
    size_t size = (size_t)(end - bytes.data) + 2;
    g_autofree char *line = g_strndup(bytes.data, size - 2);
    bool is_frame = g_str_has_prefix(line, "JOB ");
    g_auto(GStrv) words = is_frame ? g_strsplit(line, " ", 0) : NULL;
    struct text payload = {end + 2, is_frame ? strtoul(words[6], NULL, 10) : 0};
    size += is_frame ? payload.size + 2 : 0;
    if (size > bytes.size)
        return 0;

    trace("client %d < %.120s", peer->client->number, line);
    if (is_frame) {
        uint64_t tag = strtoull(line + strlen("JOB "), NULL, 10);
        g_array_append_val(peer->tags, tag);
        if (model.is_listening)
            model_frame_arrives(peer->client, line, payload);
    } else {
        take_reply(peer, line);
    }
    if (peer->heard)
        g_ptr_array_add(peer->heard, g_steal_pointer(&line));
    return size;
}

bool peer_read(struct peer *peer, size_t size)
{
    if (!peer->has_output || peer->client->is_stalled)
        return false;
    struct text output = session_output(peer->session);
    size = MIN(size, output.size);
    g_string_append_len(peer->unread, output.data, (gssize)size);
    if (size)
        session_sent(peer->session, size);

    struct text rest = {peer->unread->str, peer->unread->len};
    for (size_t taken; (taken = take_message(peer, rest));)
        rest = text_after(rest, taken);
    g_string_erase(peer->unread, 0, (gssize)(peer->unread->len - rest.size));
    notify(&peer->owner);
    return true;
}
