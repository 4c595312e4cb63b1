#include "view/keys.h"

#include <inttypes.h>

#include "view/reader.h"

/* So many intact pages that do not decrypt, and none that does, condemn a key. */
enum { FAILURES_ENOUGH = 8 };

bool view_key_is_proven(const struct view *view, uint32_t key_id)
{
    vec_each (key, &view->key_proofs)
        if (key->id == key_id)
            return key->proven;
    return false;
}

static struct key_proof *find_proof(struct view *view, uint32_t key_id)
{
    vec_each (key, &view->key_proofs)
        if (key->id == key_id)
            return key;
    if (!vec_push(&view->key_proofs, (struct key_proof){.id = key_id}))
        return NULL;
    return &view->key_proofs.items[view->key_proofs.count - 1];
}

/* A page with no checksum decodes under any key, but the first inode has a magic number. */
static bool proves_key(const struct space *space, uint32_t number, const struct page_result *page)
{
    enum { FIRST_INODE = 50 };
    struct segment_inode inode;
    return page->state == PAGE_SOUND && page->encrypted &&
           (!page->unverified ||
            (number == PAGE_FIRST_INODES &&
             space_read_inode(&space->format, page->plain, FIRST_INODE, &inode)));
}

/* No backup records the mode beyond doubt, so until one key is proven both are tried. */
static bool try_image(struct view *view, struct view_reader *reader, const struct space *space,
                      const struct image *image, struct key_proof *key, struct error *err)
{
    enum cipher_mode configured = view->keys.mode;
    bool mode_known = false;
    vec_each (other, &view->key_proofs)
        mode_known |= other->proven;

    struct page_result page;
    if (!view_decode_image(reader, space, image, image->number, &page, err))
        return false;
    if (page.state == PAGE_UNDECIPHERABLE && !mode_known) {
        view->keys.mode = other_cipher_mode(configured);
        if (!view_decode_image(reader, space, image, image->number, &page, err))
            return false;
        if (!proves_key(space, image->number, &page))
            view->keys.mode = configured;
    }
    key->proven = proves_key(space, image->number, &page);
    if (page.state == PAGE_UNDECIPHERABLE && !key->failures++)
        key->failed_on = space;
    return true;
}

static bool try_space(struct view *view, struct view_reader *reader, const struct space *space,
                      struct error *err)
{
    /* Every tablespace has these, and background encryption begins with them. */
    static const uint32_t samples[] = {PAGE_FIRST_INODES, 1, 3};
    struct key_proof *key = find_proof(view, space->format.key_id);
    if (!key)
        return error_no_memory(err);

    for (size_t i = 0; i < COUNT_OF(samples) && !key->proven && key->failures < FAILURES_ENOUGH;
         i++) {
        struct image image = view_find_image(space, samples[i], view->backup_count - 1);
        if (image.layer && !try_image(view, reader, space, &image, key, err))
            return false;
    }
    key->encrypts |=
        space->format.encrypts && redo_index_next_page(view->redo, space->id, 1) != PAGE_NONE;
    return true;
}

/* ALTER TABLESPACE ... ENCRYPTION='N' takes the key out of page 0, but pages that were copied
 * before that still need it, and must not be taken for damaged. The stored page 0 or the log shows
 * that there was such a key. */
static bool find_earlier_key(const struct view *view, struct view_reader *reader,
                             struct space *space, struct error *err)
{
    struct image image = view_find_image(space, 0, view->backup_count - 1);
    struct page_result page = {.state = PAGE_ABSENT};
    if (image.layer && !view_decode_image(reader, space, &image, 0, &page, err))
        return false;
    if (page.state == PAGE_SOUND)
        space_format_check_earlier_key(&space->format,
                                       page.plain + space_descriptors_end(&space->format));
    for (size_t i = 0; i < view->backup_count; i++) {
        const struct log_notes *notes = &view->backups[i].log.notes[NOTE_KEY_INFO];
        for (size_t k = 0; k < notes->count; k++)
            if (notes->items[k].space == space->id)
                space_format_check_earlier_key(&space->format, notes->items[k].bytes);
    }
    return true;
}

static bool may_have_earlier_key(const struct view *view, const struct space *space)
{
    return view->replayed && view_last(view)->log.format.uses_keyring &&
           redo_index_next_page(view->redo, space->id, 0) == 0;
}

bool view_judge_keys(struct view *view, struct error *err)
{
    vec_each (key, &view->key_proofs) {
        if (!key->proven && key->failures)
            return error_set(err, CODE_KEY_WRONG,
                             "key %" PRIu32 " does not decrypt %s, whose pages are intact", key->id,
                             key->failed_on->files[0].name);
        if (!key->proven && key->encrypts)
            report_add(view->report, CODE_KEY_UNPROVEN, NULL,
                       "key %" PRIu32 " encrypts pages that only the log has so far", key->id);
    }
    return true;
}

bool view_try_keys(struct view *view, size_t first, size_t end, struct error *err)
{
    for (size_t i = 0; i < view->backup_count; i++) {
        if (!view->replayed || !view->keys.file || !view->backups[i].backup->log.encrypted)
            continue;
        struct key_proof *key = find_proof(view, LOG_KEY_ID);
        if (!key)
            return error_no_memory(err);
        key->proven = true;
    }

    struct view_reader reader;
    bool ok = view_reader_init(&reader, view, err);
    for (struct space *space = view->spaces.items + first; space < view->spaces.items + end;
         space++) {
        if (!ok || space->state != SPACE_READABLE)
            continue;
        if (may_have_earlier_key(view, space))
            ok = find_earlier_key(view, &reader, space, err);
        else if (space->format.crypt == CRYPT_MARIADB && space_has_key(&space->format, &view->keys))
            ok = try_space(view, &reader, space, err);
    }
    view_reader_free(&reader);
    return ok;
}
