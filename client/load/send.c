#include "client/load/send.h"

#include <stdlib.h>

struct load_pipe {
    struct load_link link; /* first, so that a step can find its pipe */
    struct load_sender *sender;
    uint64_t *numbers;
    size_t oldest, in_flight;
    bool opened;
};

static size_t wrap(size_t place, size_t size)
{
    return place < size ? place : place - size;
}

static void take_replies(struct load_pipe *pipe)
{
    struct load_sender *sender = pipe->sender;
    struct load_link *link = &pipe->link;
    const struct load_dialect *dialect = link->driver->target->dialect;
    while (pipe->in_flight && buffer_size(&link->input)) {
        const struct load_job *job = load_make_id(&sender->maker, pipe->numbers[pipe->oldest]);
        if (!dialect->reply(link, sender->action, job))
            return;
        pipe->oldest = wrap(pipe->oldest + 1, sender->plan->depth);
        pipe->in_flight--;
        sender->answered++;
        link->driver->progressed = true;
    }
    if (buffer_size(&link->input))
        load_unexpected(link, "no more replies", buffer_text(&link->input));
}

static int64_t jobs_per_round(const struct load_pipe *pipe)
{
    const struct load_probe *probe = pipe->sender->probe;
    int64_t jobs = probe->round_us * probe->per_second / US_PER_S;
    return jobs && !pipe->link.driver->target->dialect->takes_only_delays ? jobs : 1;
}

/* How many commands may have been sent by now. */
static uint64_t allowance(struct load_pipe *pipe)
{
    struct load_sender *sender = pipe->sender;
    const struct load_probe *probe = sender->probe;
    int64_t elapsed_us = load_steady_us() - sender->began_us;
    bool out_of_time = sender->plan->limit_us && elapsed_us >= sender->plan->limit_us;
    if (sender->sent && (out_of_time || (probe && probe->stop)))
        sender->count = sender->sent;
    if (!probe)
        return sender->count;

    int64_t round = jobs_per_round(pipe);
    int64_t paced = (elapsed_us * probe->per_second / US_PER_S / round + 1) * round;
    if ((uint64_t)paced >= sender->count)
        return sender->count;
    pipe->link.wake_us = load_wall_us() + paced * US_PER_S / probe->per_second - elapsed_us;
    return (uint64_t)paced;
}

static void step(struct load_link *link)
{
    struct load_pipe *pipe = (struct load_pipe *)link;
    struct load_sender *sender = pipe->sender;
    const struct load_plan *plan = sender->plan;
    const struct load_dialect *dialect = link->driver->target->dialect;
    take_replies(pipe);
    for (uint64_t allowed = allowance(pipe);
         sender->sent < allowed && pipe->in_flight < plan->depth; sender->sent++) {
        struct load_job *job = load_make(&sender->maker, load_number(plan, sender->sent));
        struct load_probe *probe = sender->probe;
        if (probe)
            job->due_us = probe->due_us[probe->count++] =
                load_wall_us() + job->delay_us +
                (int64_t)sender->sent % jobs_per_round(pipe) * US_PER_S / probe->per_second;
        pipe->numbers[wrap(pipe->oldest + pipe->in_flight++, plan->depth)] = job->number;
        if (!pipe->opened && dialect->open)
            dialect->open(link, plan);
        pipe->opened = true;
        dialect->request(link, sender->action, job);
    }
}

bool load_sender_start(struct load_sender *sender, struct load_driver *driver)
{
    const struct load_plan *plan = sender->plan;
    struct load_target *target = driver->target;
    if (!load_maker_init(&sender->maker, target, plan))
        return false;
    sender->pipes = calloc(plan->connections, sizeof *sender->pipes);
    sender->numbers = calloc(plan->connections * plan->depth, sizeof *sender->numbers);
    if (!sender->pipes || !sender->numbers)
        return load_fail(target, "out of memory");

    for (size_t i = 0; i < plan->connections; i++) {
        struct load_pipe *pipe = &sender->pipes[i];
        *pipe = (struct load_pipe){
            .link.step = step, .sender = sender, .numbers = sender->numbers + i * plan->depth};
        if (!load_driver_connect(driver, &pipe->link))
            return false;
    }
    sender->count = plan->count;
    sender->began_us = load_steady_us();
    return true;
}

void load_sender_deinit(struct load_sender *sender)
{
    load_maker_deinit(&sender->maker);
    free(sender->pipes);
    free(sender->numbers);
}

bool load_send(struct load_target *target, enum load_action action, const struct load_plan *plan,
               struct load_rate *rate)
{
    struct load_driver driver;
    struct load_sender sender = {.plan = plan, .action = action};
    bool good = load_driver_init(&driver, target) && load_sender_start(&sender, &driver);
    while (good && sender.answered < sender.count)
        good = load_driver_turn(&driver);
    *rate = (struct load_rate){sender.answered, load_steady_us() - sender.began_us};
    load_driver_deinit(&driver);
    load_sender_deinit(&sender);
    return good;
}
