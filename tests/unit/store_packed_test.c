/* Files that are compressed or encrypted one by one, built by hand. */
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "store/quicklz.h"
#include "store_support.h"
#include "support/crc.h"

TestSuite(store_packed, .fini = close_and_remove);

#define KEY "0123456789abcdef0123456789abcdef"
#define OTHER_KEY "x123456789abcdef0123456789abcdef"

/* The literals "abc", a match of 6 at the slot of "abc", a long match of 20 there, and "z". */
static const uint8_t packet[] = {0x45, 16,  30,   0x18, 0,    0,    0x80, 'a',
                                 'b',  'c', 0x74, 0x45, 0x70, 0x45, 20,   'z'};
#define PACKET_TEXT "abcabcabcabcabcabcabcabcabcabz"

static struct blob file;
static struct blob inner;

static bool try_unpack(const char *key)
{
    must_open(scratch_path("set"));
    return store_unpack(&store, (const uint8_t *)key, key ? strlen(key) : 0, &err);
}

static void must_unpack(const char *key)
{
    cr_assert(try_unpack(key), "%s", err.text);
}

static void add_qpress(struct blob *blob, unsigned blocks)
{
    add_text(blob, "qpress10");
    add_le(blob, 64 * KIB, 8);
    add(blob, "F\1\0\0\0t", 7);
    for (unsigned i = 0; i < blocks; i++) {
        add_text(blob, "NEWBNEWB");
        add_le(blob, i * strlen(PACKET_TEXT), 8);
        add_le(blob, adler32(1, packet, sizeof packet), 4);
        add(blob, packet, sizeof packet);
    }
    add_text(blob, "ENDSENDS");
    add_le(blob, 0, 8);
}

static void add_xbcrypt(int version, const char *key, const void *bytes, size_t size)
{
    static const uint8_t iv[16] = {1, 2, 3};
    static const uint8_t zeros[16];
    uint8_t text[KIB];
    memcpy(text, bytes, size);
    if (version == 3) {
        SHA256(bytes, size, text + size);
        size += SHA256_DIGEST_LENGTH;
    }
    int made;
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    const EVP_CIPHER *cipher = EVP_get_cipherbyname(scratch_text("aes-%zu-ctr", strlen(key) * 8));
    cr_assert(EVP_EncryptInit(context, cipher, (const uint8_t *)key, version == 3 ? iv : zeros));
    cr_assert(EVP_EncryptUpdate(context, text, &made, text, (int)size));
    EVP_CIPHER_CTX_free(context);

    add_text(&file, scratch_text("XBCRYP0%d", version));
    add_le(&file, 0, 8);
    add_le(&file, size, 8);
    add_le(&file, size, 8);
    add_le(&file, crc32_zlib(0, text, size), 4);
    if (version > 1) {
        add_le(&file, sizeof iv, 8);
        add(&file, iv, sizeof iv);
    }
    add(&file, text, size);
}

static bool decodes(const uint8_t *bytes)
{
    struct quicklz_packet parsed;
    uint8_t out[UINT8_MAX];
    return quicklz_parse_header(bytes, &parsed) && quicklz_decode(&parsed, bytes, out);
}

Test(store_packed, quicklz_rejects_impossible_packets)
{
    const struct {
        size_t at;
        uint8_t value;
        const char *what;
    } changes[] = {
        {0, 0x4d, "level 3"},
        {0, 0x44, "stored, with unequal sizes"},
        {1, 2, "shorter than a header"},
        {1, 15, "input runs out"},
        {2, 28, "a match overruns"},
        {11, 0x46, "an unset slot"},
        {14, 2, "a match of 2"},
    };
    cr_assert(decodes(packet));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        uint8_t changed[sizeof packet];
        memcpy(changed, packet, sizeof packet);
        changed[changes[i].at] = changes[i].value;
        cr_expect_not(decodes(changed), "%s", changes[i].what);
    }
}

Test(store_packed, lists_unpacked_files_under_their_plain_names)
{
    add_qpress(&file, 2);
    save(&file, "set/db/t.ibd.qp");
    save(&file, "set/ibdata1.qp");
    save(&file, "set/notes.txt.qp");
    save(&file, "set/db/both.frm.qp");
    disk_write_text(scratch_path("set/db/both.frm"), "plain");
    disk_write_text(scratch_path("set/db/t.ibd.qp.xbcrypt"), "never read");
    disk_write_text(scratch_path("set/readme.zst"), "not packed");
    disk_write_text(scratch_path("set/db/t.del.zst"), "");
    add_qpress(&inner, 0);
    save(&inner, "set/db/u.del.qp");

    must_unpack(NULL);

    cr_expect(store.has_packed);
    cr_expect_str_eq(listing(), "db/both.frm db/both.frm.qp db/t.del db/t.ibd db/t.ibd.qp.xbcrypt "
                                "db/u.del ibdata1 notes.txt.qp readme.zst");
    expect_text("db/t.ibd", PACKET_TEXT PACKET_TEXT);
    expect_text("db/both.frm", "plain");
    expect_text("db/t.del", "");
    expect_text("db/u.del", "");
    cr_expect_eq(entry("db/t.ibd")->role, ROLE_TABLESPACE);
    cr_expect_eq(entry("readme.zst")->role, ROLE_STRAY);
    cr_expect_str_eq(store_entry_packed_path(entry("db/t.ibd")), "db/t.ibd.qp");
    cr_expect_not(store_entry_is_plain(&store, entry("db/t.ibd")));
}

Test(store_packed, reads_many_frames_and_goes_by_content)
{
    add_sample(&inner, MIB + 3);
    for (enum packing packing = PACKING_ZSTD; packing <= PACKING_LZ4; packing++) {
        file.size = 0;
        for (size_t done = 0; done < inner.size; done += 100 * KIB)
            add_frame(&file, packing, inner.bytes + done, min_u64(100 * KIB, inner.size - done));
        save(&file, "set/db/t.ibd.zst");
        save(&file, "set/db/u.ibd.lz4");
        must_unpack(NULL);
        expect_bytes("db/t.ibd", inner.bytes, inner.size);
        expect_bytes("db/u.ibd", inner.bytes, inner.size);
    }
}

Test(store_packed, unpacks_a_single_file)
{
    add_qpress(&file, 1);
    must_open(save(&file, "t.ibd.qp"));
    cr_assert(store_unpack(&store, NULL, 0, &err), "%s", err.text);
    cr_expect_eq(store.kind, STORE_FILE);
    expect_text("t.ibd", PACKET_TEXT);
}

static void expect_every_cut_found(const char *name, size_t shortest)
{
    for (file.size--; file.size + 1 > shortest; file.size--) {
        save(&file, scratch_text("set/%s", name));
        expect_failure(try_unpack(KEY), CODE_PACKED_DAMAGED, name);
    }
    tree_remove(scratch_path("set"));
    file.size = 0;
}

Test(store_packed, every_cut_is_found)
{
    add_qpress(&file, 2);
    expect_every_cut_found("db/t.ibd.qp", 0);
    add_frame(&file, PACKING_ZSTD, "some text", 9);
    expect_every_cut_found("db/t.ibd.zst", 1);
    add_frame(&file, PACKING_LZ4, "some text", 9);
    expect_every_cut_found("db/t.ibd.lz4", 1);
    add_xbcrypt(3, KEY, "some text", 9);
    expect_every_cut_found("db/t.ibd.xbcrypt", 1);
}

Test(store_packed, every_changed_byte_of_a_qpress_block_is_found)
{
    enum { HEADER = 23, UNUSED_END = 8 };
    add_qpress(&file, 2);
    for (size_t at = HEADER; at < file.size - UNUSED_END; at++) {
        disk_flip(save(&file, "set/db/t.ibd.qp"), at);
        expect_failure(try_unpack(NULL), CODE_PACKED_DAMAGED, "db/t.ibd.qp");
    }
}

Test(store_packed, decrypts_each_version_and_key_size_under_compression)
{
    const char *keys[] = {KEY, &KEY[8], &KEY[16]};
    add_qpress(&inner, 1);
    for (int version = 1; version <= 3; version++) {
        const char *key = keys[version - 1];
        file.size = 0;
        add_xbcrypt(version, key, inner.bytes, 30);
        add_xbcrypt(version, key, inner.bytes + 30, inner.size - 30);
        save(&file, "set/db/t.ibd.qp.xbcrypt");

        must_unpack(key);
        expect_text("db/t.ibd", PACKET_TEXT);
        must_unpack(scratch_text("%s\n", key));
        expect_text("db/t.ibd", PACKET_TEXT);
        expect_failure(try_unpack(NULL), CODE_KEY_MISSING, "db/t.ibd.qp.xbcrypt");
        expect_failure(try_unpack(OTHER_KEY), CODE_KEY_WRONG, "does not decrypt");
        expect_failure(try_unpack("short"), CODE_KEY_WRONG, "5 bytes");
    }
}

Test(store_packed, damage_is_not_taken_for_a_wrong_key)
{
    enum { IV_OFFSET = 44 };
    add_xbcrypt(3, KEY, "first", 5);
    size_t second = file.size;
    add_xbcrypt(3, KEY, "second", 6);

    disk_flip(save(&file, "set/db/t.ibd.xbcrypt"), second - 1);
    expect_failure(try_unpack(KEY), CODE_PACKED_DAMAGED, "fails its checksum");
    disk_flip(save(&file, "set/db/t.ibd.xbcrypt"), second + IV_OFFSET);
    expect_failure(try_unpack(KEY), CODE_PACKED_DAMAGED, "does not match its hash");
}

static uint64_t disk_room;

static int64_t small_disk_call(const struct fs *fs, const struct fs_call *call)
{
    (void)fs;
    if (call->op == FS_FREE_SPACE)
        return (int64_t)(disk_room - scratch_context()->spool->size);
    return fs_system()->call(fs_system(), call);
}

/* A file that unpacks to `size` bytes, and a disk with `room` for them. */
static void save_for_disk(size_t size, uint64_t room)
{
    static const struct fs small_disk = {small_disk_call};
    memset(inner.bytes, 'x', BLOB_MAX);
    for (size_t done = 0; done < size; done += BLOB_MAX)
        add_frame(&file, PACKING_ZSTD, inner.bytes, BLOB_MAX);
    save(&file, "set/db/t.ibd.zst");
    disk_room = room;
    scratch_context()->spool->fs = &small_disk;
}

Test(store_packed, a_bomb_does_not_fill_the_disk)
{
    save_for_disk(200 * MIB, 100 * MIB);
    expect_failure(try_unpack(NULL), CODE_NO_SPACE, "--tmpdir");
    cr_expect_leq(scratch_context()->spool->size, 96 * MIB);

    const char *need = strstr(err.text, "need about ");
    cr_assert(need, "%s", err.text);
    unsigned long mib = strtoul(need + strlen("need about "), NULL, 10);
    cr_expect(mib >= 200 && mib <= 250, "%s", err.text);
}

Test(store_packed, a_small_backup_needs_only_a_small_disk)
{
    save_for_disk(8 * MIB, 12 * MIB);
    cr_expect(try_unpack(NULL), "%s", err.text);
}
