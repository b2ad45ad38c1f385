/* Lets the dice say what happens next. */

#include "tests/sim/simulation.h"

#include "tests/sim/fakes/kernel.h"
#include "tests/sim/fakes/platter.h"
#include "tests/sim/host.h"
#include "tests/sim/workload.h"

enum { STEPS = 4000, UNSENT_BYTES_ENOUGH = 4096 };

static struct peer *any_peer(void)
{
    return &sim_peers[roll(PEERS_MAX)];
}

static void speak(void)
{
    struct peer *peer = any_peer();
    if (!peer->session && !model.is_stopping)
        peer_connect(peer, host_sessions());
    if (!peer->session || peer->wants_to_end || peer->unsent->len > UNSENT_BYTES_ENOUGH)
        return;
    workload_speak(peer);
    if (!one_in(4))
        host_send(peer, SIZE_MAX);
}

static size_t any_size(void)
{
    return one_in(4) ? 1 + (size_t)roll(100) : SIZE_MAX;
}

static void send_bytes(void)
{
    struct peer *peer = any_peer();
    host_send(peer, any_size());
}

static void read_bytes(void)
{
    struct peer *peer = any_peer();
    host_read(peer, any_size());
}

static void turn(void)
{
    host_turn(1 + roll(3));
}

static void perform_task(void)
{
    if (host_perform_task() && host_sessions() && one_in(2))
        host_report_task();
}

static void report_task(void)
{
    host_report_task();
}

static void answer_call(void)
{
    host_answer_call();
}

static void answer_notice(void)
{
    host_answer_notice();
}

static void tick(void)
{
    host_pass_time(roll(300));
}

/* Often to the very microsecond that the engine has asked for, or to the one before it. */
static void wait_a_while(void)
{
    int64_t sleep_us = host_sleep_us();
    if (one_in(2) && sleep_us && sleep_us < 4 * world.weather.span_us)
        host_pass_time(sleep_us - roll(2));
    else
        host_pass_time(workload_duration_us() / 4);
}

static void step_wall(void)
{
    if (!world.weather.wall_steps)
        return;
    int64_t us = US_PER_MS + workload_duration_us();
    host_step_wall(one_in(2) ? us : -us);
}

static void misbehave(void)
{
    struct peer *peer = any_peer();
    if (!peer->session)
        return;
    if (peer->client->is_stalled || one_in(3)) {
        peer->client->is_stalled = !peer->client->is_stalled;
        trace("client %d %s", peer->client->number, peer->client->is_stalled ? "stalls" : "reads");
    } else if (one_in(2)) {
        host_close(peer);
    } else if (!peer->wants_to_end) {
        if (one_in(2))
            peer_say(peer, "QUIT");
        peer->wants_to_end = true;
    }
}

static void resize_disk(void)
{
    if (!world.weather.disk_fills)
        return;
    size_t room = (size_t)roll(3) * world.weather.segment_bytes;
    fake_kernel.disk_bytes = one_in(3) ? SIZE_MAX : platter_used_bytes() + room;
    trace("the disk has %zd bytes", (ssize_t)fake_kernel.disk_bytes);
}

static void audit(void)
{
    host_check_quiet();
    if (!host_sessions() || model.is_stopping)
        return;
    struct peer *peer = any_peer();
    if (!peer->session)
        peer_connect(peer, host_sessions());
    if (peer->wants_to_end)
        return;
    workload_audit(peer);
    host_check_quiet();
}

static void end_process(void)
{
    if (model.is_stopping)
        host_finish_stop();
    else if (one_in(5))
        host_begin_stop();
    else if (one_in(2))
        fake_kernel.calls_to_live = 1 + roll(10);
    else
        host_kill();
}

static void restart(void)
{
    if (one_in(2))
        host_cut_power();
    host_pass_time(one_in(2) ? roll(US_PER_MS) : workload_duration_us());
    if (one_in(3))
        step_wall();
    if (one_in(4))
        resize_disk();
    host_start();
    if (host_sessions() && one_in(2))
        audit();
}

static struct event {
    void (*happen)(void);
    long usual_weight, weight;
} events[] = {
    {speak, 150, 0},       {send_bytes, 80, 0},  {read_bytes, 200, 0},     {turn, 200, 0},
    {perform_task, 80, 0}, {report_task, 60, 0}, {answer_call, 20, 0},     {tick, 30, 0},
    {wait_a_while, 30, 0}, {step_wall, 3, 0},    {misbehave, 6, 0},        {resize_disk, 2, 0},
    {audit, 1, 0},         {end_process, 3, 0},  {host_check_quiet, 8, 0}, {answer_notice, 20, 0},
};

void simulation_run(uint64_t seed, bool is_traced)
{
    host_begin(seed, is_traced);
    workload_begin();
    long total_weight = 0;
    /* Some lives are long, and some end again and again. */
    for (struct event *event = events; event < events + G_N_ELEMENTS(events); event++)
        total_weight += event->weight = event->usual_weight
                                        << roll(event->happen == end_process ? 7 : 4);

    for (int step = 0; step < STEPS; step++) {
        const struct event *event = events;
        for (long left = roll(total_weight); left >= event->weight; event++)
            left -= event->weight;
        if (host_sessions())
            event->happen();
        else
            restart();
    }
    host_end();
}
