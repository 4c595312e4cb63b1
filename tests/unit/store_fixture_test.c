/* Streams and packed sets that the vendors' programs wrote. */
#include "store_support.h"
#include "support/crc.h"

TestSuite(store_fixture, .fini = close_and_remove);

#define KEY "0123456789abcdef0123456789abcdef"

static const char *set_path(const char *chain, const char *backup)
{
    return scratch_text("%s/%s", fixture_path(chain), backup);
}

Test(store_fixture, a_stream_holds_what_mbstream_extracted)
{
    const char *series[] = {"10.5", "10.11", "11.8"};
    for (size_t i = 0; i < COUNT_OF(series); i++) {
        const char *folder = set_path(scratch_text("%s/small", series[i]), "inc1");
        must_open(folder);
        const char *extracted = listing();

        must_open(set_path(scratch_text("%s/small_streams", series[i]), "inc1.xbstream"));
        cr_assert_str_eq(listing(), extracted);
        for (size_t at = 0; at < store.count; at++) {
            size_t size;
            const char *path = store.entries[at].path;
            const uint8_t *bytes = disk_read(scratch_text("%s/%s", folder, path), &size);
            expect_bytes(path, bytes, size);
        }
    }
}

Test(store_fixture, a_stream_keeps_the_table_that_left_a_dropped_database)
{
    must_open(set_path("10.11/database_dropped", "base.xbstream"));
    cr_expect_eq(entry("old/t.ibd")->role, ROLE_TABLESPACE);
    expect_text("old/t.ren", "shop/moved");
}

/* A page's own checksum is a witness that owes nothing to the container. */
static void expect_sound_pages(const char *path)
{
    enum { PAGE = 16 * KIB, NUMBER = 4, FLUSH_LSN = 26, BODY = 38, TRAILER = 8 };
    uint8_t *bytes;
    size_t size;
    size_t sound = 0;
    cr_assert(store_read_entry(&store, entry(path), GIB, &bytes, &size, &err), "%s", err.text);
    cr_assert_eq(size % PAGE, 0);
    for (const uint8_t *page = bytes; page < bytes + size; page += PAGE) {
        if (all_zero(page, PAGE))
            continue;
        uint32_t crc = crc32c(0, page + NUMBER, FLUSH_LSN - NUMBER) ^
                       crc32c(0, page + BODY, PAGE - BODY - TRAILER);
        cr_assert_eq(get_be32(page), crc, "%s/%s at byte %td", store.path, path, page - bytes);
        sound++;
    }
    cr_expect_gt(sound, 100);
    free(bytes);
}

Test(store_fixture, reads_every_stored_form_of_older_producers)
{
    const char *backups[][2] = {
        {"mariadb-10.3/stream", "base.xbstream"},
        {"mariadb-10.3/compress", "base"},
        {"mariadb-10.4/stream", "base.xbstream"},
        {"mariadb-10.4/compress", "base"},
        {"pxb-2.4/stream", "base.xbstream"},
        {"pxb-2.4/compress", "base"},
        {"pxb-2.4/encrypt", "base"},
    };
    for (size_t i = 0; i < COUNT_OF(backups); i++) {
        must_open(set_path(backups[i][0], backups[i][1]));
        cr_assert(store_unpack(&store, (const uint8_t *)KEY, strlen(KEY), &err), "%s", err.text);
        cr_expect_eq(store.has_packed, store.kind == STORE_FOLDER);
        for (size_t at = 0; at < store.count; at++)
            cr_expect_neq(store.entries[at].role, ROLE_STRAY, "%s", store.entries[at].path);
        expect_sound_pages("ibdata1");
    }
}

Test(store_fixture, an_encrypted_set_needs_its_key)
{
    static const uint8_t wrong[32] = {1};
    must_open(set_path("pxb-2.4/encrypt", "inc1"));
    expect_failure(store_unpack(&store, NULL, 0, &err), CODE_KEY_MISSING, ".xbcrypt");
    expect_failure(store_unpack(&store, wrong, sizeof wrong, &err), CODE_KEY_WRONG, ".xbcrypt");
}
