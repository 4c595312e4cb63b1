#include "commands/inspect/census.h"

#include "commands/inspect/values.h"

/* Far more than one tablespace has; pages of further ids are counted, but under no index. */
enum { INDEXES_MAX = 20000 };

static const struct {
    unsigned type;
    const char *name;
} types[CENSUS_TYPES] = {
    {PAGE_TYPE_BTREE, "index"},
    {PAGE_TYPE_INSTANT_ROOT, "instant-root"},
    {PAGE_TYPE_RTREE, "spatial-index"},
    {PAGE_TYPE_SDI, "dictionary-index"},
    {PAGE_TYPE_BLOB, "blob"},
    {PAGE_TYPE_ZIP_BLOB_FIRST, "compressed-blob-start"},
    {PAGE_TYPE_ZIP_BLOB, "compressed-blob"},
    {PAGE_TYPE_UNDO, "undo"},
    {PAGE_TYPE_HEADER, "space-header"},
    {PAGE_TYPE_DESCRIPTORS, "extent-descriptors"},
    {PAGE_TYPE_INODES, "inodes"},
    {PAGE_TYPE_BITMAP, "change-buffer-bitmap"},
    {4, "change-buffer-free-list"},
    {PAGE_TYPE_SYSTEM, "system"},
    {PAGE_TYPE_TRX_SYS, "transaction-system"},
    {PAGE_TYPE_ALLOCATED, "allocated"},
    {UINT16_MAX, "other"},
};

static size_t find_type(const uint8_t *page)
{
    size_t at = 0;
    while (at + 1 < CENSUS_TYPES && types[at].type != page_type(page))
        at++;
    return at;
}

const char *page_state_name(enum page_state state)
{
    static const char *const names[] = {
        [PAGE_UNREAD] = "unread",     [PAGE_SOUND] = "sound",
        [PAGE_LOCKED] = "locked",     [PAGE_EXEMPT] = "doublewrite",
        [PAGE_ABSENT] = "absent",     [PAGE_EMPTY] = "empty",
        [PAGE_DAMAGED] = "damaged",   [PAGE_MISFILED] = "misfiled",
        [PAGE_MISMATCH] = "mismatch", [PAGE_UNDECIPHERABLE] = "undecipherable",
        [PAGE_FUTURE] = "future",
    };
    return names[state];
}

static void count_index_page(struct census *census, uint32_t number, const uint8_t *head)
{
    uint64_t id = get_be64(head + INDEX_AT_ID);
    size_t at;
    vec_lower_bound(at, &census->indexes, i, census->indexes.items[i].id < id);
    if (at == census->indexes.count || census->indexes.items[at].id != id) {
        if (census->indexes.count == INDEXES_MAX ||
            !vec_reserve(&census->indexes, census->indexes.count + 1))
            return;
        struct index_count *slot = &census->indexes.items[at];
        memmove(slot + 1, slot, (census->indexes.count++ - at) * sizeof *slot);
        *slot = (struct index_count){.id = id, .root = PAGE_NONE};
    }
    struct index_count *index = &census->indexes.items[at];
    uint32_t level = get_be16(head + INDEX_AT_LEVEL);
    index->pages++;
    index->leaf_pages += level == 0;
    index->records += level == 0 ? get_be16(head + INDEX_AT_REC_COUNT) : 0;
    index->levels = (uint32_t)max_u64(index->levels, level + 1);
    if (!all_zero(head + INDEX_AT_TOP_SEGMENT, PAGE_HEAD_SIZE - INDEX_AT_TOP_SEGMENT))
        index->root = number;
}

void census_add(struct census *census, uint32_t number, enum page_state state, const uint8_t *head)
{
    census->states[state]++;
    if (!head)
        return;
    census->types[find_type(head)]++;
    census->highest_lsn = max_u64(census->highest_lsn, page_lsn(head));
    if (page_lsn(head) && (!census->lowest_lsn || page_lsn(head) < census->lowest_lsn))
        census->lowest_lsn = page_lsn(head);
    if (page_is_index(head, get_be32(head + PAGE_AT_SPACE)))
        count_index_page(census, number, head);
}

void census_finish(struct census *census, json_t *out)
{
    json_t *counts = json_object();
    for (enum page_state state = 0; state <= PAGE_FUTURE; state++)
        if (census->states[state])
            put_number(counts, page_state_name(state), census->states[state]);
    if (census->free)
        put_number(counts, "free", census->free);
    put(out, "page_counts", counts);

    counts = json_object();
    for (size_t i = 0; i < CENSUS_TYPES; i++)
        if (census->types[i])
            put_number(counts, types[i].name, census->types[i]);
    put(out, "page_types", counts);
    if (census->highest_lsn) {
        put_number(out, "lowest_lsn", census->lowest_lsn);
        put_number(out, "highest_lsn", census->highest_lsn);
    }
    vec_each (index, &census->indexes) {
        json_t *item = append_object(out, "indexes");
        put_number(item, "id", index->id);
        if (index->root != PAGE_NONE)
            put_number(item, "root", index->root);
        put_number(item, "levels", index->levels);
        put_number(item, "pages", index->pages);
        put_number(item, "leaf_pages", index->leaf_pages);
        put_number(item, "leaf_records", index->records);
    }
    vec_free(&census->indexes);
}

json_t *describe_format(const struct space_format *format)
{
    json_t *out = json_object();
    put(out, "flags", json_sprintf("0x%" PRIx32, format->flags));
    put_text(out, "layout", format->full_crc32 ? "full_crc32" : "classic");
    put_number(out, "page_size", format->logical_size);
    put_number(out, "stored_page_size", format->physical_size);
    put_text(out, "compression", format->zip ? "row" : format->page_compressed ? "page" : NULL);
    put_if(out, "general", format->shared);
    put_text(out, "encryption",
             format->crypt == CRYPT_KEYRING ? "keyring"
             : format->crypt == CRYPT_NONE  ? "none"
             : format->encrypts             ? "on"
                                            : "off");
    if (format->crypt == CRYPT_MARIADB)
        put_number(out, "key_id", format->key_id);
    return out;
}

json_t *describe_header(const uint8_t *page, bool decoded)
{
    json_t *out = json_object();
    put_number(out, "number", page_number(page));
    put_number(out, "lsn", page_lsn(page));
    put_text(out, "type", types[find_type(page)].name);
    put_number(out, "type_code", page_type(page));
    if (!decoded)
        return out;
    put_number(out, "space", get_be32(page + PAGE_AT_SPACE));
    if (page_type(page) == PAGE_TYPE_HEADER) {
        put_number(out, "size", get_be32(page + FSP_AT_SIZE));
        put_number(out, "free_limit", get_be32(page + FSP_AT_FREE_LIMIT));
    }
    if (!page_is_index(page, get_be32(page + PAGE_AT_SPACE)))
        return out;
    if (get_be32(page + PAGE_AT_PREVIOUS) != PAGE_NONE)
        put_number(out, "previous", get_be32(page + PAGE_AT_PREVIOUS));
    if (get_be32(page + PAGE_AT_NEXT) != PAGE_NONE)
        put_number(out, "next", get_be32(page + PAGE_AT_NEXT));
    put_number(out, "index", get_be64(page + INDEX_AT_ID));
    put_number(out, "level", get_be16(page + INDEX_AT_LEVEL));
    put_number(out, "records", get_be16(page + INDEX_AT_REC_COUNT));
    return out;
}
