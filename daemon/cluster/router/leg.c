/* A leg keeps each command until it is answered. When its seat is lost it takes its subscriptions
 * to the next owner, with the commands that are known not to have changed anything. If one may
 * have, the client's connection is closed in place of that reply. */

#include "daemon/cluster/router/internal.h"

enum {
    /* A command waits this long for its shard to have an owner. */
    STRANDED_US_MAX = 1000 * 1000,
    INBOX_BYTES_MAX = LEG_WINDOW_BYTES,
    TAKEN_BYTES_ENOUGH = LEG_WINDOW_BYTES / 4,
};

/* A size of 0 is for one whose tags ended with an earlier seat. */
struct command {
    uint32_t size;
    enum verb verb;
};

struct leg *leg_for(struct channel *channel, uint32_t shard)
{
    if (!channel->legs)
        channel->legs = g_new0(struct leg *, channel->router->shard_count);
    if (!channel->legs[shard]) {
        channel->legs[shard] = g_new(struct leg, 1);
        *channel->legs[shard] =
            (struct leg){.channel = channel, .shard = shard, .credit = CREDIT_SHARED};
    }
    return channel->legs[shard];
}

void leg_tell(const struct leg *leg, enum frame_kind kind, uint64_t number, struct text body)
{
    if (leg->link)
        link_send(leg->link, (struct frame){kind, leg->id, number, body});
}

void leg_set_credit(struct leg *leg, enum credit credit)
{
    if (leg->link && leg->credit != credit) {
        leg->credit = credit;
        leg_tell(leg, FRAME_CREDIT, credit, TEXT(""));
    }
}

void leg_stir(struct leg *leg)
{
    list_join(&leg->channel->stirred_legs, &leg->in_stirred);
    channel_wake(leg->channel);
}

static void leave_seat(struct leg *leg)
{
    if (leg->link)
        link_detach(leg->link, leg->id);
    leg->link = NULL;
    leg->sent = leg->untaken = leg->searched = leg->renewals = 0;
    leg->credit = CREDIT_SHARED;
    list_remove(&leg->in_isolating);
    buffer_deinit(&leg->arriving);
    holdings_end_all(leg);
    wildcards_forget(leg);
}

void leg_destroy(struct leg *leg, enum departure departure)
{
    leg_tell(leg, FRAME_CLOSE, departure, TEXT(""));
    leave_seat(leg);
    subscriptions_deinit(leg);
    list_remove(&leg->in_stirred);
    list_remove(&leg->in_choked);
    list_remove(&leg->in_parked);
    buffer_deinit(&leg->commands);
    buffer_deinit(&leg->lines);
    buffer_deinit(&leg->inbox);
    buffer_deinit(&leg->part);
    g_free(leg);
}

void leg_add_command(struct leg *leg, enum verb verb, struct text line)
{
    struct command command = {(uint32_t)line.size, verb};
    bytes_add(&leg->commands, BYTES_OF(command));
    bytes_add(&leg->lines, line);
    leg->channel->unanswered_bytes += line.size;
    list_join(&leg->channel->stirred_legs, &leg->in_stirred);
}

static struct command first_command(const struct leg *leg)
{
    struct command command;
    bytes_peek(&leg->commands, &command, sizeof command);
    return command;
}

static void answer_void_commands(struct leg *leg)
{
    while (buffer_size(&leg->commands) && !first_command(leg).size) {
        inbox_add_reply(leg, TEXT("NOT_FOUND\r\n"));
        buffer_take(&leg->commands, sizeof(struct command));
    }
}

void leg_answer(struct leg *leg, struct text reply)
{
    if (leg->renewals || !buffer_size(&leg->commands)) {
        leg->renewals -= leg->renewals != 0;
        /* The new owner has refused a subscription that the client believes it has. */
        leg->channel->reads_no_more |= !is_ok(reply);
        return;
    }
    struct command command = first_command(leg);
    if ((command.verb == VERB_SUB || command.verb == VERB_UNSUB) && is_ok(reply))
        subscriptions_apply(leg, command.verb,
                            (struct text){buffer_text(&leg->lines).data, command.size});
    inbox_add_reply(leg, reply);
    buffer_take(&leg->commands, sizeof command);
    buffer_take(&leg->lines, command.size);
    leg->sent -= MIN(leg->sent, command.size);
    leg->channel->unanswered_bytes -= command.size;
    leg->stranded_us = 0;
    answer_void_commands(leg);
    bytes_shrink(&leg->commands);
    bytes_shrink(&leg->lines);
}

static bool changes_nothing(enum verb verb)
{
    return command_specs[verb].right == RIGHT_READ || verb == VERB_DUMP || verb == VERB_SUB ||
           verb == VERB_UNSUB || verb == VERB_TOUCH;
}

static bool names_tags(enum verb verb)
{
    return command_specs[verb].shape == SHAPE_TAGS || command_specs[verb].shape == SHAPE_TAG_WHEN;
}

static void lose_seat(struct leg *leg, bool nothing_ran)
{
    struct buffer commands = leg->commands;
    struct buffer lines = leg->lines;
    leg->commands = leg->lines = (struct buffer){0};
    leg->channel->unanswered_bytes -= buffer_size(&lines);
    size_t offset = 0;
    for (struct command command; buffer_size(&commands); offset += command.size) {
        bytes_peek(&commands, &command, sizeof command);
        buffer_take(&commands, sizeof command);
        if (!nothing_ran && command.size && offset < leg->sent && !changes_nothing(command.verb))
            leg->is_in_doubt = leg->channel->reads_no_more = true;
        struct text line = {buffer_text(&lines).data + offset, command.size};
        leg_add_command(leg, command.verb, names_tags(command.verb) ? TEXT("") : line);
    }
    buffer_deinit(&commands);
    buffer_deinit(&lines);
    leave_seat(leg);
    if (!leg->is_in_doubt)
        answer_void_commands(leg);
    /* Not at once: the membership may still name the owner that has just said no. */
    list_remove(&leg->in_stirred);
    list_join(&leg->channel->router->parked_legs, &leg->in_parked);
    channel_wake(leg->channel);
}

static void receive(void *router, struct link *link, void *end, const struct frame *frame)
{
    (void)router;
    (void)link;
    struct leg *leg = end;
    if (!leg)
        return;
    if (frame->kind == FRAME_OUTPUT) {
        inbox_receive(leg, frame->body);
        leg_stir(leg);
    } else if (frame->kind == FRAME_ENDED) {
        holdings_end(leg, frame->number);
        if (leg->channel->is_held)
            channel_wake(leg->channel);
    } else if (frame->kind == FRAME_ISOLATE) {
        list_remove(&leg->in_isolating);
        if (frame->number)
            list_append(&leg->channel->isolating_legs, &leg->in_isolating);
        leg_set_credit(leg, CREDIT_NONE);
        leg->channel->is_held = true;
        channel_wake(leg->channel);
    } else if (frame->kind == FRAME_WANT) {
        wildcards_want(leg, frame->body);
    } else if (frame->kind == FRAME_RETURN) {
        wildcards_take_back(leg, frame->body, frame->number);
    } else if (frame->kind == FRAME_CLOSED) {
        lose_seat(leg, frame->number);
    }
}

static void lose(void *leg)
{
    lose_seat(leg, false);
}

struct link_user router_link_user(struct router *router)
{
    return (struct link_user){router, receive, lose};
}

static void find_seat(struct leg *leg)
{
    struct router *router = leg->channel->router;
    const struct node_status *status = router->setup.status;
    const struct member *owner =
        membership_find(status->membership, status->membership->shards[leg->shard].owner);
    if (owner)
        leg->link = owner->id == status->node ? router->setup.links->to_self
                                              : links_reach(router->setup.links, owner->address);
    if (!leg->link)
        return;
    leg->id = ++router->last_leg;
    link_attach(leg->link, leg->id, leg);
    leg_tell(leg, FRAME_OPEN, leg->shard, BYTES_OF(leg->channel->gate.grant));
    leg_set_credit(leg, leg->channel->is_held ? CREDIT_NONE : CREDIT_SHARED);
    leg->renewals = subscriptions_renew(leg);
}

/* A subscription is ours to keep, and reaches the shard when it can. */
static void give_up_commands(struct leg *leg)
{
    struct refusal refusal;
    refuse(&refusal, ERROR_UNAVAILABLE,
           "shard %u has no owner that this node can reach; try again in a moment", leg->shard);
    struct buffer line = {0};
    reply_error(&line, &refusal);
    while (buffer_size(&leg->commands)) {
        enum verb verb = first_command(leg).verb;
        leg_answer(leg,
                   verb == VERB_SUB || verb == VERB_UNSUB ? TEXT("OK\r\n") : buffer_text(&line));
    }
    buffer_deinit(&line);
}

static void seek_owner(struct leg *leg)
{
    struct router *router = leg->channel->router;
    if (buffer_size(&leg->commands) && !leg->stranded_us)
        leg->stranded_us = router->now_us;
    if (leg->stranded_us &&
        (router->now_us - leg->stranded_us > STRANDED_US_MAX || router->setup.status->is_away))
        give_up_commands(leg);
    if (list_is_linked(&leg->in_parked) ||
        (!buffer_size(&leg->commands) && !subscriptions_exist(leg)))
        return;
    find_seat(leg);
    if (!leg->link)
        list_join(&router->parked_legs, &leg->in_parked);
}

void leg_run(struct leg *leg)
{
    if (!leg->link && !leg->is_in_doubt)
        seek_owner(leg);
    if (!leg->link)
        return;
    if (leg->sent < buffer_size(&leg->lines)) {
        leg_tell(leg, FRAME_COMMANDS, 0, text_after(buffer_text(&leg->lines), leg->sent));
        leg->sent = buffer_size(&leg->lines);
    }
    if (leg->untaken < TAKEN_BYTES_ENOUGH)
        return;
    if (buffer_size(&leg->inbox) < INBOX_BYTES_MAX &&
        channel_takes_output(leg->channel, buffer_size(&leg->commands))) {
        leg_tell(leg, FRAME_TAKEN, leg->untaken, TEXT(""));
        leg->untaken = 0;
    } else {
        list_join(&leg->channel->choked_legs, &leg->in_choked);
    }
}
