#include "daemon/core/table.h"

enum { TAIL_SLOTS = 24 };

static void lengthen(struct table *table, struct memory *memory, uint32_t slots)
{
    table->slots =
        memory_resize(memory, table->slots, (table->length + slots) * sizeof(struct slot));
    memset(table->slots + table->length, 0xff, slots * sizeof(struct slot));
    table->length += slots;
}

struct table table_build(struct memory *memory, uint16_t capacity, uint8_t depth,
                         const struct slots *parts, size_t part_count)
{
    struct table table = {.capacity = capacity, .depth = depth};
    lengthen(&table, memory, capacity + (uint32_t)TAIL_SLOTS);
    uint32_t next = 0;
    for (size_t part = 0; part < part_count; part++) {
        for (const struct slot *from = parts[part].start; from < parts[part].end; from++) {
            /* An empty slot is copied onto another, which spares a branch that is hard to guess. */
            uint32_t is_used = from->hash != HASH_EMPTY;
            uint32_t place = table_home(&table, from->hash & -is_used);
            place = place > next ? place : next;
            table.slots[place] = *from;
            table.count += is_used;
            next = place + is_used;
            if (next + SEEK_STRIDE > table.length)
                lengthen(&table, memory, TAIL_SLOTS);
        }
    }
    return table;
}

bool table_insert(struct table *table, struct memory *memory, struct slot added)
{
    struct slot *slot = table_seek(table, added.hash);
    for (; added.hash != HASH_EMPTY; slot++) {
        struct slot next = *slot;
        *slot = added;
        added = next;
    }
    table->count++;
    if (slot + SEEK_STRIDE <= table->slots + table->length)
        return true;
    lengthen(table, memory, TAIL_SLOTS);
    return false;
}

void table_remove(struct table *table, struct slot removed)
{
    struct slot *slots = table->slots;
    uint32_t hole = table_home(table, removed.hash);
    while (slots[hole].job != removed.job)
        hole++;
    for (; (slots[hole + 1].hash != HASH_EMPTY) & (table_home(table, slots[hole + 1].hash) <= hole);
         hole++)
        slots[hole] = slots[hole + 1];
    slots[hole] = (struct slot){HASH_EMPTY, HASH_EMPTY};
    table->count--;
}
