#pragma once

/* Each shard numbers its own deliveries, and a client must see one series. Zero it to start. */

#include <glib.h>
#include <stdint.h>

struct tag_map {
    GHashTable *by_tag, *by_source; /* of the leases that last */
    uint64_t last_tag;
};

/* Where a tag comes from. `tag` is the shard's own, or 0 where the lease is over. */
struct tag_source {
    /* The tag comes first, as GLib hashes a pointer's low bits. */
    uint64_t tag : 48, shard : 16;
};

static inline struct tag_source tag_source_of(uint32_t shard, uint64_t tag)
{
    return (struct tag_source){tag & 0xffffffffffff, (uint16_t)shard};
}

void tag_map_deinit(struct tag_map *map);

/* The client's tag for a job that has come. */
uint64_t tag_map_add(struct tag_map *map, struct tag_source source);
/* Its lease is over. This news may come before the job does. */
void tag_map_end(struct tag_map *map, struct tag_source source);
void tag_map_end_shard(struct tag_map *map, uint32_t shard);

struct tag_source tag_map_find(const struct tag_map *map, uint64_t tag);

static inline size_t tag_map_count(const struct tag_map *map)
{
    return map->by_tag ? g_hash_table_size(map->by_tag) : 0;
}
