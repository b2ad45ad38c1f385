#include "daemon/cluster/router/tag_map.h"

#include <assert.h>

/* A source is kept in the tables' pointers. */
union key {
    struct tag_source source;
    void *pointer;
};
static_assert(sizeof(struct tag_source) == sizeof(void *), "it fits");

static void *need_key(struct tag_map *map, struct tag_source source)
{
    if (!map->by_tag) {
        map->by_tag = g_hash_table_new(NULL, NULL);
        map->by_source = g_hash_table_new(NULL, NULL);
    }
    return (union key){source}.pointer;
}

void tag_map_deinit(struct tag_map *map)
{
    g_clear_pointer(&map->by_tag, g_hash_table_unref);
    g_clear_pointer(&map->by_source, g_hash_table_unref);
}

uint64_t tag_map_add(struct tag_map *map, struct tag_source source)
{
    void *key = need_key(map, source), *tag = GSIZE_TO_POINTER(++map->last_tag);
    if (!g_hash_table_remove(map->by_source, key)) {
        g_hash_table_insert(map->by_source, key, tag);
        g_hash_table_insert(map->by_tag, tag, key);
    }
    return map->last_tag;
}

void tag_map_end(struct tag_map *map, struct tag_source source)
{
    void *key = need_key(map, source), *tag = NULL;
    if (g_hash_table_steal_extended(map->by_source, key, NULL, &tag))
        g_hash_table_remove(map->by_tag, tag);
    else
        g_hash_table_insert(map->by_source, key, NULL); /* for its job to find */
}

void tag_map_end_shard(struct tag_map *map, uint32_t shard)
{
    if (!map->by_source)
        return;
    GHashTableIter each;
    g_hash_table_iter_init(&each, map->by_source);
    union key key;
    for (void *tag; g_hash_table_iter_next(&each, &key.pointer, &tag);) {
        if (key.source.shard == shard) {
            g_hash_table_remove(map->by_tag, tag);
            g_hash_table_iter_remove(&each);
        }
    }
}

struct tag_source tag_map_find(const struct tag_map *map, uint64_t tag)
{
    void *key = map->by_tag ? g_hash_table_lookup(map->by_tag, GSIZE_TO_POINTER(tag)) : NULL;
    return (union key){.pointer = key}.source;
}
