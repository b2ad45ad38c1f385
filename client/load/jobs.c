#include "client/load/jobs.h"

#include "client/load/driver.h"
#include "protocol/words.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { QUEUE_NUMBER_BYTES_MAX = 20 };

/* A prime above any count of jobs, so that stepping by it visits each number once. */
#define SHUFFLE_STEP UINT64_C(2654435761)
#define FIRST_FACTOR UINT64_C(0x9e3779b97f4a7c15)
#define FIRST_INVERSE UINT64_C(0xf1de83e19937733d)
#define SECOND_FACTOR UINT64_C(0xd6e8feb86659fd93)
#define SECOND_INVERSE UINT64_C(0xcfee444d8b59a89b)

/* One to one, so that different numbers never share an id. */
static uint64_t scramble(uint64_t value)
{
    value = (value + 1) * FIRST_FACTOR;
    value = (value ^ value >> 31) * SECOND_FACTOR;
    return value ^ value >> 32;
}

static uint64_t unscramble(uint64_t value)
{
    value = (value ^ value >> 32) * SECOND_INVERSE;
    return (value ^ value >> 31 ^ value >> 62) * FIRST_INVERSE - 1;
}

/* Sixteen letters from a to p, one for each four bits: hexadecimal without its branches. */
static void write_stamp(char *to, uint64_t value)
{
    uint64_t halves[] = {htole64((value & EACH_BYTE(15)) + EACH_BYTE('a')),
                         htole64((value >> 4 & EACH_BYTE(15)) + EACH_BYTE('a'))};
    memcpy(to, halves, sizeof halves);
}

static uint64_t read_stamp(const char *from)
{
    uint64_t halves[2];
    memcpy(halves, from, sizeof halves);
    return (le64toh(halves[0]) - EACH_BYTE('a')) | (le64toh(halves[1]) - EACH_BYTE('a')) << 4;
}

static bool check_plan(struct load_target *target, const struct load_plan *plan)
{
    if (strlen(plan->queue) > QUEUE_NAME_BYTES_MAX - QUEUE_NUMBER_BYTES_MAX)
        return load_fail(target, "the queue's name is over %d bytes",
                         QUEUE_NAME_BYTES_MAX - QUEUE_NUMBER_BYTES_MAX);
    if (plan->id_bytes < LOAD_STAMP_BYTES || plan->id_bytes > JOB_ID_BYTES_MAX)
        return load_fail(target, "ids must have %d to %d bytes", LOAD_STAMP_BYTES,
                         JOB_ID_BYTES_MAX);
    if (!plan->count || !plan->connections || !plan->depth)
        return load_fail(target, "jobs, connections and depth must each be at least 1");
    return true;
}

bool load_maker_init(struct load_maker *maker, struct load_target *target,
                     const struct load_plan *plan)
{
    *maker = (struct load_maker){.prefix_bytes = strlen(plan->queue), .began_us = load_wall_us()};
    if (!check_plan(target, plan))
        return false;
    maker->payload = malloc(plan->payload_bytes + LOAD_STAMP_BYTES);
    if (!maker->payload)
        return load_fail(target, "out of memory");
    /* Text that does not repeat, so that no server gains by compressing it. */
    for (size_t i = 0; i < plan->payload_bytes; i += LOAD_STAMP_BYTES)
        write_stamp(maker->payload + i, scramble(i));
    memcpy(maker->queue, plan->queue, maker->prefix_bytes);
    maker->job = (struct load_job){
        .plan = plan,
        .queue = {maker->queue, maker->prefix_bytes},
        .id = {maker->id, plan->id_bytes},
        .payload = {maker->payload, plan->payload_bytes},
    };
    return true;
}

void load_maker_deinit(struct load_maker *maker)
{
    free(maker->payload);
    maker->payload = NULL;
}

uint64_t load_number(const struct load_plan *plan, uint64_t place)
{
    uint64_t number = plan->first + place;
    return plan->shuffle ? number * SHUFFLE_STEP % plan->shuffle : number;
}

struct load_job *load_make_id(struct load_maker *maker, uint64_t number)
{
    _Static_assert(sizeof maker->id % LOAD_STAMP_BYTES == 0, "ids are written in whole stamps");
    maker->job.number = number;
    for (size_t i = 0; i < maker->job.id.size; i += LOAD_STAMP_BYTES) {
        number = scramble(number);
        write_stamp(maker->id + i, number);
    }
    return &maker->job;
}

struct load_job *load_make(struct load_maker *maker, uint64_t number)
{
    struct load_job *job = load_make_id(maker, number);
    const struct load_plan *plan = job->plan;
    write_stamp(maker->payload, number);
    int64_t spread_us =
        plan->spread_us ? (int64_t)(scramble(~number) % (uint64_t)plan->spread_us) : 0;
    job->due_us = plan->due_us ? plan->due_us + spread_us : 0;
    job->delay_us = plan->delay_us + (plan->due_us ? 0 : spread_us);
    if (plan->absolute)
        job->due_us = maker->began_us + job->delay_us;
    if (plan->queues > 1)
        job->queue.size = maker->prefix_bytes + (size_t)snprintf(maker->queue + maker->prefix_bytes,
                                                                 QUEUE_NUMBER_BYTES_MAX + 1,
                                                                 "%" PRIu64, number % plan->queues);
    return job;
}

bool load_recognise(struct load_maker *maker, struct text id, struct text payload, uint64_t *number)
{
    if (payload.size >= LOAD_STAMP_BYTES)
        *number = read_stamp(payload.data);
    else if (id.size >= LOAD_STAMP_BYTES)
        *number = unscramble(read_stamp(id.data));
    write_stamp(maker->payload, *number);
    return text_equal(payload, maker->job.payload) &&
           (!id.size || text_equal(id, load_make_id(maker, *number)->id));
}
