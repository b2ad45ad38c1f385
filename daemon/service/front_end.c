#include "daemon/service/front_end.h"

#include "daemon/machine/machine.h"

static void *open_channel(void *sessions, struct session_owner *owner, struct gate gate)
{
    static const struct codec codec = TEXT_CODEC;
    return session_create(sessions, owner, &codec, gate);
}

static void close_channel(void *session)
{
    session_destroy(session);
}

static enum session_phase phase(const void *session)
{
    return session_phase(session);
}

static bool is_admitted(const void *session)
{
    return session_is_admitted(session);
}

static void receive(void *session, struct text bytes, bool ended)
{
    session_receive(session, bytes, ended, machine_read_clocks());
}

static struct text output(const void *session)
{
    return session_output(session);
}

static void sent(void *session, size_t size)
{
    session_sent(session, size);
}

struct front_end front_end_for_text(struct sessions *sessions)
{
    return (struct front_end){sessions, open_channel, close_channel, phase,       is_admitted,
                              receive,  output,       sent,          reply_error, NULL};
}
