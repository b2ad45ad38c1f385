#pragma once

#include "daemon/cluster/bytes.h"
#include "daemon/cluster/router/router.h"
#include "daemon/session/backpressure.h"
#include "protocol/reader.h"

struct router {
    struct router_setup setup;
    size_t shard_count;
    int64_t now_us, started_us;
    bool is_stopping;
    struct list channels, runnable, attention;
    struct list parked_legs; /* that have something to send, and no owner to send it to */
    int64_t retry_us;
    uint64_t last_leg;
    size_t channel_count, channels_at_work, subscription_count;
    struct backpressure backpressure;
    int64_t checked_us;
    struct buffer scratch;
};

struct channel {
    struct list in_attention, in_router, turn;
    struct router *router;
    struct carrier *carrier;
    struct gate gate;

    struct reader reader;
    struct buffer input;
    struct buffer verbatim; /* the same bytes, which the reader does not rewrite */
    bool has_input, input_ended;
    int steps_left; /* of its slice; a plain command is one */
    bool reads_no_more, is_finished;

    struct buffer dues;  /* of struct due: the replies that are owed, in order */
    struct buffer notes; /* what each of them has to remember, in the same order */
    size_t unanswered_bytes;
    struct buffer output;
    struct buffer_usage usage;
    enum departure departure;

    struct leg **legs; /* by shard, made as they are needed */
    struct list stirred_legs, choked_legs;

    GHashTable *holdings; /* the client's tag -> struct holding */
    uint64_t last_tag;
    GHashTable *wildcards; /* pattern -> struct wildcard */
    struct list stirred_wildcards;
    struct list isolating_legs; /* that have a job to deliver alone, in turn */
    bool is_held;               /* its legs have been told to deliver nothing */
};

/* A reply that a client is owed. */
struct due {
    enum due_kind {
        DUE_NOTE,   /* its note is the reply */
        DUE_ONE,    /* from one shard */
        DUE_MERGED, /* from every shard; its note is the pattern of a SUB */
        DUE_TAGS,   /* from the shards that the tags in its note belong to */
    } kind;
    enum verb verb;
    uint32_t number; /* the shard, or the limit of QUEUES */
    uint32_t note_size;
};

/* One client's dealings with one shard. It outlives the shard's owners. */
struct leg {
    struct channel *channel;
    uint32_t shard;
    struct list in_stirred, in_choked, in_parked, in_isolating;
    enum credit credit; /* as its seat was last told */

    struct link *link; /* NULL while it has no seat */
    uint64_t id;
    size_t untaken;
    uint32_t renewals;   /* replies still to come for the SUBs that opened this seat */
    int64_t stranded_us; /* since when its first command has found no owner; else 0 */

    struct buffer commands; /* of struct command: those not answered yet */
    struct buffer lines;    /* their bytes */
    size_t sent;            /* of `lines`, to this seat */
    struct buffer arriving; /* the start of a reply or a job */
    size_t searched;
    struct buffer inbox; /* replies that wait for their turn, and the jobs behind them */
    bool is_in_doubt;    /* nobody knows what became of the command after those */

    GHashTable *subscriptions; /* pattern -> the SUB that made it */
    GHashTable *holdings;      /* the seat's tag -> struct holding */
    uint64_t last_tag;

    /* While a command that names tags is split among legs, or its replies are joined. */
    struct list in_parts;
    struct buffer part;
    struct text unknown_tags;
};

/* channel.c */

void channel_wake(struct channel *channel);
/* Close it once the replies that are known have been sent. */
void channel_abandon(struct channel *channel);
/* Tell its seats if its rights have grown. They never shrink while it is open. */
void channel_share_grant(struct channel *channel, const struct grant *before);
bool channel_takes_output(const struct channel *channel, bool awaits_replies);
void channel_serve(struct channel *channel);
/* While the backpressure is on. */
void channel_check(struct channel *channel);

/* dispatch.c */

/* False when the input holds no more. */
bool dispatch_next(struct channel *channel);

/* dues.c */

void dues_add(struct channel *channel, struct due due, struct text note);
void dues_add_reply(struct channel *channel, struct text reply);
void dues_add_refusal(struct channel *channel, const struct refusal *refusal);
/* Move to the output every reply whose turn it is. */
void dues_pay(struct channel *channel);

/* leg.c */

struct leg *leg_for(struct channel *channel, uint32_t shard);
void leg_destroy(struct leg *leg, enum departure departure);
void leg_set_credit(struct leg *leg, enum credit credit);
void leg_stir(struct leg *leg);
void leg_tell(const struct leg *leg, enum frame_kind kind, uint64_t number, struct text body);
/* One reply to it will come to the inbox, unless the leg falls into doubt. */
void leg_add_command(struct leg *leg, enum verb verb, struct text line);
/* Find it a seat if it needs one, and send what waits. */
void leg_run(struct leg *leg);
/* Its first command has been answered. */
void leg_answer(struct leg *leg, struct text reply);

/* subscriptions.c */

/* Note a SUB or an UNSUB that has been answered OK. */
void subscriptions_apply(struct leg *leg, enum verb verb, struct text line);
bool subscriptions_exist(const struct leg *leg);
/* Send each SUB again, and say how many. */
uint32_t subscriptions_renew(const struct leg *leg);
void subscriptions_deinit(struct leg *leg);

/* inbox.c */

void inbox_receive(struct leg *leg, struct text bytes);
void inbox_add_reply(struct leg *leg, struct text reply);
/* Empty if there is none yet. */
struct text inbox_first_reply(const struct leg *leg);
/* The same, for the reply whose turn it is: if none will ever come, the channel is abandoned and
 * the leg is gone. */
struct text inbox_await_reply(struct leg *leg);
/* Drop it, and let out the jobs behind it. */
void inbox_drop_reply(struct leg *leg);

/* holdings.c */

/* The client's tag for a job that has come. */
uint64_t holdings_add(struct leg *leg, uint64_t seat_tag);
void holdings_end(struct leg *leg, uint64_t seat_tag);
void holdings_end_all(struct leg *leg);
void holdings_dispatch(struct channel *channel, const struct request *request, struct text line,
                       size_t words_offset);
/* False if a shard has yet to answer. */
bool holdings_pay(struct channel *channel, enum verb verb, struct text note);

/* wildcards.c */

bool wildcards_subscribe(struct channel *channel, struct text pattern, uint32_t prefetch,
                         struct refusal *refusal);
void wildcards_unsubscribe(struct channel *channel, struct text pattern);
void wildcards_want(struct leg *leg, struct text pattern);
void wildcards_take_back(struct leg *leg, struct text pattern, uint64_t slots);
/* The leg has lost its seat. */
void wildcards_forget(struct leg *leg);
void wildcards_lend(struct channel *channel);
void wildcards_deinit(struct channel *channel);

/* merge.c and report.c: each adds a whole reply. */

/* Every leg's first reply is `OK {...}`. */
void merge_replies(struct channel *channel, const struct due *due, struct buffer *out);
void report_cluster(const struct router *router, struct buffer *out);

static inline bool is_ok(struct text reply)
{
    return text_starts_with(reply, TEXT("OK"));
}
