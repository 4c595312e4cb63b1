/* xbstreams built by hand. Most are read twice: in place, and through the spool. */
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/tape.h"
#include "store_support.h"
#include "support/crc.h"

TestSuite(store_stream, .fini = close_and_remove);

enum { IGNORABLE = 1, REPLACE = 2 };

static struct blob stream;
static struct blob wrapped;
static struct blob sample;

static void chunk(char type, unsigned flags, const char *path)
{
    add_text(&stream, "XBSTCK01");
    add_le(&stream, flags, 1);
    add(&stream, &type, 1);
    add_le(&stream, strlen(path), 4);
    add_text(&stream, path);
}

static void data(uint64_t offset, const void *bytes, size_t size)
{
    add_le(&stream, size, 8);
    add_le(&stream, offset, 8);
    add_le(&stream, crc32_zlib(0, bytes, size), 4);
    add(&stream, bytes, size);
}

static void payload(const char *path, uint64_t offset, const char *text)
{
    chunk('P', 0, path);
    data(offset, text, strlen(text));
}

static void whole_file(const char *path, unsigned flags, const char *text)
{
    chunk('P', flags, path);
    data(0, text, strlen(text));
    chunk('E', 0, path);
}

static void seek(const char *path, uint64_t offset)
{
    chunk('S', 0, path);
    add_le(&stream, offset, 8);
}

static void rename_to(const char *from, const char *to)
{
    chunk('R', 0, from);
    add_le(&stream, strlen(to), 4);
    add_text(&stream, to);
}

static void sparse(const char *path, const uint32_t *map, size_t numbers, const char *text)
{
    chunk('S', 0, path);
    add_le(&stream, numbers / 2, 4);
    add_le(&stream, strlen(text), 8);
    add_le(&stream, 0, 8);
    size_t covered = stream.size + 4;
    add_le(&stream, 0, 4);
    for (size_t i = 0; i < numbers; i++)
        add_le(&stream, map[i], 4);
    add_text(&stream, text);
    put_le32(stream.bytes + covered - 4,
             crc32_zlib(0, stream.bytes + covered, stream.size - covered));
}

static const char *saved_in(enum packing packing)
{
    if (packing == PACKING_NONE)
        return save(&stream, "stream");
    size_t half = stream.size / 2;
    wrapped.size = 0;
    add_frame(&wrapped, packing, stream.bytes, half);
    add_frame(&wrapped, packing, stream.bytes + half, stream.size - half);
    return save(&wrapped, "stream");
}

static bool open_way(int way)
{
    if (way < 2)
        must_open(saved_in(way ? PACKING_ZSTD : PACKING_NONE));
    return way < 2;
}

/* Refused both ways. Empties the stream for the next case. */
static void expect_refused(enum code code, const char *words)
{
    expect_refusal(saved_in(PACKING_NONE), code, words);
    expect_refusal(saved_in(PACKING_ZSTD), code, words);
    stream.size = 0;
}

static void add_large_file(void)
{
    add_sample(&sample, MIB + 5);
    chunk('P', 0, "ibdata1");
    data(0, sample.bytes, sample.size);
    chunk('E', 0, "ibdata1");
}

Test(store_stream, joins_interleaved_chunks)
{
    payload("./db/t.ibd", 0, "one ");
    payload("ibdata1", 0, "system");
    payload("db/t.ibd", 4, "two");
    chunk('E', 0, "db/t.del");
    chunk('E', 0, "ibdata1");
    chunk('E', 0, "db/t.ibd");
    whole_file(".xbprepare/journal", 0, "not ours");
    for (int way = 0; open_way(way); way++) {
        cr_expect_eq(store.kind, STORE_STREAM);
        cr_expect_str_eq(listing(), "db/t.del db/t.ibd ibdata1");
        cr_expect_eq(entry("db/t.del")->role, ROLE_DELETED);
        cr_expect_eq(scratch_context()->spool->size > 0, way == 1);
        expect_text("db/t.ibd", "one two");
        expect_text("db/t.del", "");
        expect_text("ibdata1", "system");
    }
}

/* Frames of one size, but for a larger and a smaller one, and each after a skippable one. */
static void wrap_in_many_frames(void)
{
    enum { SIZE = 80 * KIB };
    for (size_t at = 0, size, i = 0; at < stream.size; at += size, i++) {
        size = min_u64(i == 4 ? SIZE + 1 : i == 7 ? SIZE - 999 : SIZE, stream.size - at);
        add_le(&wrapped, ZSTD_MAGIC_SKIPPABLE_START, 4);
        add_le(&wrapped, 4, 4);
        add_le(&wrapped, 0, 4);
        add_frame(&wrapped, PACKING_ZSTD, stream.bytes + at, size);
    }
}

Test(store_stream, frames_that_are_decoded_at_once_keep_their_order_and_their_faults)
{
    add_large_file();
    wrap_in_many_frames();
    must_open(save(&wrapped, "stream"));
    expect_bytes("ibdata1", sample.bytes, sample.size);

    wrapped.size -= 3;
    expect_refusal(save(&wrapped, "stream"), CODE_STREAM_CUT, "ends early");
    wrapped.size += 3;
    add_text(&wrapped, "no frame");
    expect_refusal(save(&wrapped, "stream"), CODE_STREAM_DAMAGED, "zstd: Unknown frame");
}

static const char *const tables[] = {"db/a.ibd", "db/b.ibd"};
static atomic_uint_least64_t bytes_visited;

/* Both tables hold the sample. Their chunks take turns, and end anywhere in a page. */
static void open_taped_tables(void)
{
    enum { SIZE = 3 * MIB / 2, STEP = 300 * 1000 };
    for (size_t i = 0; i < SIZE; i++)
        sample.bytes[sample.size++] = (uint8_t)(i / 251 + 1);
    for (size_t at = 0; at < SIZE; at += STEP)
        for (size_t i = 0; i < COUNT_OF(tables); i++) {
            chunk('P', 0, tables[i]);
            data(at, sample.bytes + at, min_u64(STEP, SIZE - at));
        }
    chunk('E', 0, tables[0]);
    chunk('E', 0, tables[1]);
    cr_assert(store_open_planned(&store, scratch_context(), saved_in(PACKING_ZSTD),
                                 &(struct store_plan){.reads_again = true}, &err),
              "%s", err.text);
}

static bool compare_stretch(void *context, unsigned worker, size_t item, uint64_t start,
                            uint64_t end, struct error *failure)
{
    (void)worker;
    const struct store_entry **entries = context;
    struct source source;
    size_t size = min_u64(end, sample.size) - start;
    uint8_t *bytes = malloc(size);
    bool ok = store_open_entry(&store, entries[item], &source, failure) &&
              source_read(&source, bytes, size, start, failure) &&
              (memcmp(bytes, sample.bytes + start, size) == 0 ||
               error_set(failure, CODE_IO, "the stretch differs"));
    bytes_visited += size;
    source_close(&source);
    free(bytes);
    return ok;
}

Test(store_stream, a_tape_is_played_without_keeping_its_tables)
{
    open_taped_tables();
    const struct store_entry *entries[] = {entry(tables[1]), entry(tables[0])};
    cr_assert(tape_play(scratch_context(), entries, 2, compare_stretch, entries, &err), "%s",
              err.text);
    cr_expect_eq(bytes_visited, 2 * sample.size);
    cr_expect(store_entry_is_taped(entries[0]) && store_entry_is_taped(entries[1]));
}

Test(store_stream, a_read_out_of_order_keeps_that_table_alone)
{
    open_taped_tables();
    expect_bytes(tables[1], sample.bytes, sample.size);
    cr_expect(store_entry_is_taped(entry(tables[0])) && !store_entry_is_taped(entry(tables[1])));
}

Test(store_stream, a_tape_that_was_cut_meanwhile_is_not_called_damaged)
{
    open_taped_tables();
    const struct store_entry *entries[] = {entry(tables[0])};
    disk_cut(store.path, wrapped.size / 2);
    expect_failure(tape_play(scratch_context(), entries, 1, compare_stretch, entries, &err),
                   CODE_INPUT_CHANGED, "when it was read again");
}

Test(store_stream, indexes_many_files)
{
    enum { COUNT = 3000 };
    for (unsigned i = 0; i < COUNT; i++)
        payload(scratch_text("db/t%u.frm", i), 0, scratch_text("%u", i));
    for (unsigned i = 0; i < COUNT; i++)
        chunk('E', 0, scratch_text("db/t%u.frm", i));
    must_open(saved_in(PACKING_NONE));
    cr_expect_eq(store.count, COUNT);
    for (unsigned i = 0; i < COUNT; i += 97)
        expect_text(scratch_text("db/t%u.frm", i), scratch_text("%u", i));
}

Test(store_stream, a_seek_patches_earlier_bytes)
{
    payload("log", 0, "abcde");
    payload("log", 5, "fghij");
    seek("log", 3);
    payload("log", 3, "XYZ");
    seek("log", 1);
    chunk('P', 0, "log");
    data(1, "\0", 1);
    seek("log", 9);
    payload("log", 9, "++");
    chunk('E', 0, "log");
    for (int way = 0; open_way(way); way++)
        expect_bytes("log", "a\0cXYZghi++", 11);
}

Test(store_stream, a_sparse_chunk_leaves_holes)
{
    sparse("db/t.ibd", (uint32_t[]){0, 2, 3, 1, 2, 0}, 6, "abc");
    payload("db/t.ibd", 8, "d");
    chunk('E', 0, "db/t.ibd");
    sparse("db/u.ibd", (uint32_t[]){1, 1, 2, 0}, 4, "a");
    chunk('E', 0, "db/u.ibd");
    for (int way = 0; open_way(way); way++) {
        expect_bytes("db/t.ibd", "ab\0\0\0c\0\0d", 9);
        expect_bytes("db/u.ibd", "\0a\0\0", 4);
    }
}

Test(store_stream, renames_deletes_and_replaces)
{
    whole_file("db/a.MAD", 0, "a");
    whole_file("db/b.MAD", 0, "b");
    whole_file("db/c.MAD", 0, "c");
    whole_file("db/d.MAD", 0, "long and old");
    whole_file("db/e.MAD.qp", 0, "old");
    rename_to("db/a.MAD", "./db/b.MAD");
    rename_to("db/never.MAD", "db/b.MAD");
    chunk('D', 0, "db/c.MAD");
    chunk('D', 0, "db/absent.MAD");
    whole_file("db/a.MAD", 0, "again");
    whole_file("db/d.MAD", REPLACE, "new");
    whole_file("db/e.MAD.qp", 0, "new");
    for (int way = 0; open_way(way); way++) {
        cr_expect_str_eq(listing(), "db/a.MAD db/b.MAD db/d.MAD db/e.MAD.qp");
        expect_text("db/a.MAD", "again");
        expect_text("db/b.MAD", "a");
        expect_text("db/d.MAD", "new");
        expect_text("db/e.MAD.qp", "new");
    }
}

Test(store_stream, a_definition_outlives_the_drop_of_its_name)
{
    whole_file("db/a.frm", 0, "living");
    whole_file("db/a.MYD", 0, "x");
    whole_file("db/b.frm", 0, "first");
    const char *paths[] = {"db/a.MYD", "db/a.frm", "db/b.frm", "db/absent.frm"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        chunk('D', 0, paths[i]);
    whole_file("db/b.frm", 0, "second");
    for (int way = 0; open_way(way); way++) {
        cr_expect_str_eq(listing(), "db/a.frm db/b.frm");
        expect_text("db/a.frm", "living");
        expect_text("db/b.frm", "second");
    }
}

Test(store_stream, a_prefix_deletes_partitions_but_no_tablespace)
{
    whole_file("db/t#P#p0.MAD", 0, "x");
    whole_file("db/t#P#p0.new", 0, "x");
    whole_file("db/t2.MAD", 0, "x");
    chunk('D', 0, "db/t#P#*");
    for (int way = 0; open_way(way); way++)
        cr_expect_str_eq(listing(), "db/t#P#p0.new db/t2.MAD");
}

Test(store_stream, deleting_a_folder_keeps_all_that_may_be_alive)
{
    const char *paths[] = {"db/moved.ibd",     "db/gone.MAD", "db/gone#P#p0.MAI", "db/again.frm",
                           "db/again#P#p.MAD", "db/db.opt",   "other/odd.MAD"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        whole_file(paths[i], 0, "x");
    chunk('D', 0, "./db");
    for (int way = 0; open_way(way); way++)
        cr_expect_str_eq(listing(),
                         "db/again#P#p.MAD db/again.frm db/db.opt db/moved.ibd other/odd.MAD");
}

Test(store_stream, skips_an_unknown_chunk_only_if_told_to)
{
    chunk('?', IGNORABLE, "x");
    data(0, "abc", 3);
    whole_file("ibdata1", 0, "x");
    for (int way = 0; open_way(way); way++)
        cr_expect_str_eq(listing(), "ibdata1");
    chunk('?', 0, "x");
    expect_refused(CODE_STREAM_DAMAGED, "unknown type");
}

Test(store_stream, refuses_paths_that_leave_the_backup)
{
    const char *paths[] = {"/abs/t.ibd", "../t.ibd", "db/../../t.ibd", ".//t.ibd", "db/..", ""};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        whole_file(paths[i], 0, "x");
        expect_refused(CODE_UNSAFE_PATH, "not inside the backup");
        whole_file("a", 0, "x");
        rename_to("a", paths[i]);
        expect_refused(CODE_UNSAFE_PATH, "not inside the backup");
    }
    chunk('E', 0, "a?b");
    stream.bytes[stream.size - 2] = '\0';
    expect_refused(CODE_UNSAFE_PATH, "NUL");
}

Test(store_stream, refuses_chunks_that_contradict_each_other)
{
    payload("a", 0, "x");
    payload("a", 2, "x");
    expect_refused(CODE_STREAM_DAMAGED, "for offset 2, but the file is at 1");
    whole_file("a", 0, "x");
    whole_file("a", 0, "x");
    expect_refused(CODE_STREAM_DAMAGED, "has this file already");
    payload("a", 0, "x");
    rename_to("a", "b");
    expect_refused(CODE_STREAM_DAMAGED, "before its end");
    payload("a", 0, "x");
    chunk('D', 0, "a");
    expect_refused(CODE_STREAM_DAMAGED, "before its end");
    sparse("a", (uint32_t[]){0, 4}, 2, "abc");
    expect_refused(CODE_STREAM_DAMAGED, "map is longer");
    whole_file("a", 0, "x");
    add_text(&stream, "junk");
    expect_refused(CODE_STREAM_DAMAGED, "does not begin with");
}

Test(store_stream, refuses_absurd_sizes)
{
    sparse("a", (uint32_t[]){UINT32_MAX, 1}, 2, "x");
    expect_refused(CODE_LIMIT, "a hole of");
    chunk('P', 0, "a");
    add_le(&stream, UINT64_MAX, 8);
    add_le(&stream, 0, 8);
    add_le(&stream, 0, 4);
    expect_refused(CODE_LIMIT, "bytes of data");
    seek("a", UINT64_C(1) << 50);
    chunk('E', 0, "a");
    expect_refused(CODE_STREAM_DAMAGED, "moves to offset");
    chunk('E', 0, scratch_text("%0*d", PATH_IN_BACKUP_MAX, 0));
    expect_refused(CODE_STREAM_DAMAGED, "a path has 512 bytes");
    for (int i = 0; i < 100; i++) {
        payload("a", 0, "x");
        seek("a", 0);
    }
    expect_refused(CODE_LIMIT, "patched");
}

Test(store_stream, every_cut_inside_a_file_is_found)
{
    whole_file("first", 0, "kept");
    size_t between_files = stream.size;
    payload("db/t.ibd", 0, "some");
    seek("db/t.ibd", 1);
    payload("db/t.ibd", 1, "x");
    chunk('E', 0, "db/t.ibd");
    while (--stream.size > 0) {
        if (stream.size == between_files)
            continue;
        expect_refusal(saved_in(PACKING_LZ4), CODE_STREAM_CUT, "ends");
        expect_refusal(saved_in(PACKING_NONE), CODE_STREAM_CUT, "ends");
        if (stream.size > between_files)
            expect_text("first", "kept");
    }
}

Test(store_stream, finds_changed_data_by_its_checksum)
{
    payload("a", 0, "text");
    stream.bytes[stream.size - 1] ^= 1;
    chunk('E', 0, "a");
    expect_refusal(saved_in(PACKING_GZIP), CODE_STREAM_DAMAGED, "checksum");

    uint8_t *bytes;
    size_t size;
    must_open(saved_in(PACKING_NONE));
    expect_failure(store_check_entry(&store, entry("a"), &err), CODE_STREAM_DAMAGED, "stream/a");
    expect_failure(store_read_entry(&store, entry("a"), KIB, &bytes, &size, &err),
                   CODE_STREAM_DAMAGED, "checksum");
}

Test(store_stream, reads_each_wrapper_and_spools_no_zeros)
{
    const char *forms[] = {"xbstream", "xbstream in gzip", "xbstream in zstd", "xbstream in lz4"};
    add_large_file();
    for (enum packing packing = PACKING_NONE; packing <= PACKING_LZ4; packing++) {
        uint64_t before = scratch_context()->spool->size;
        must_open(saved_in(packing));
        cr_expect_str_eq(store.form, forms[packing]);
        expect_bytes("ibdata1", sample.bytes, sample.size);
        cr_expect_lt(scratch_context()->spool->size - before, sample.size / 4 * 3);
    }
}

Test(store_stream, reads_past_a_skippable_frame)
{
    whole_file("a", 0, "x");
    add(&wrapped, "\x50\x2a\x4d\x18\x02\0\0\0..", 10);
    add_frame(&wrapped, PACKING_ZSTD, stream.bytes, stream.size);
    must_open(save(&wrapped, "stream"));
    expect_text("a", "x");
}

Test(store_stream, every_cut_of_a_wrapper_is_found)
{
    payload("a", 0, "some text");
    payload("a", 9, "more text");
    chunk('E', 0, "a");
    for (enum packing packing = PACKING_GZIP; packing <= PACKING_LZ4; packing++) {
        saved_in(packing);
        while (--wrapped.size >= 4)
            expect_refusal(save(&wrapped, "cut"), CODE_STREAM_CUT, "ends");
    }
}

Test(store_stream, a_damaged_wrapper_is_found)
{
    whole_file("a", 0, "x");
    const char *path = saved_in(PACKING_GZIP);
    disk_flip(path, wrapped.size - 6);
    expect_refusal(path, CODE_STREAM_DAMAGED, "gzip: wrong checksum");
}

static void *feed(void *fd)
{
    for (size_t done = 0; done < wrapped.size;) {
        ssize_t put = write(*(int *)fd, wrapped.bytes + done, wrapped.size - done);
        if (put <= 0)
            break;
        done += (size_t)put;
    }
    close(*(int *)fd);
    return NULL;
}

/* Sends `wrapped` through a pipe, named by its path or as standard input. */
static bool open_piped(bool as_input)
{
    int ends[2];
    pthread_t feeder;
    cr_assert_eq(pipe(ends), 0);
    cr_assert(!as_input || dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    cr_assert_eq(pthread_create(&feeder, NULL, feed, &ends[1]), 0);
    bool ok = try_open(as_input ? "-" : scratch_text("/dev/fd/%d", ends[0]));
    pthread_join(feeder, NULL);
    close(ends[0]);
    return ok;
}

Test(store_stream, reads_pipes_and_standard_input)
{
    add_large_file();
    add(&wrapped, stream.bytes, stream.size);
    cr_assert(open_piped(false), "%s", err.text);
    expect_bytes("ibdata1", sample.bytes, sample.size);

    saved_in(PACKING_ZSTD);
    cr_assert(open_piped(true), "%s", err.text);
    expect_bytes("ibdata1", sample.bytes, sample.size);

    wrapped.size = 0;
    expect_failure(open_piped(true), CODE_STREAM_CUT, "standard input: it is empty");
    add_text(&wrapped, "something else");
    expect_failure(open_piped(true), CODE_NOT_A_BACKUP, "not an xbstream");
}

Test(store_stream, unpacks_files_inside_a_stream)
{
    add_frame(&sample, PACKING_LZ4, "inner", 5);
    chunk('P', 0, "db/t.ibd.lz4");
    data(0, sample.bytes, sample.size);
    size_t last_letter = stream.size - 5;
    chunk('E', 0, "db/t.ibd.lz4");
    for (int way = 0; open_way(way); way++) {
        cr_assert(store_unpack(&store, NULL, 0, &err), "%s", err.text);
        expect_text("db/t.ibd", "inner");
    }

    stream.bytes[last_letter] ^= 1;
    must_open(saved_in(PACKING_NONE));
    expect_failure(store_unpack(&store, NULL, 0, &err), CODE_STREAM_DAMAGED, "db/t.ibd.lz4");
}
