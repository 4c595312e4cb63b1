/* What the tests of the two record formats share. */
#pragma once

#include <criterion/criterion.h>
#include <stdio.h>

#include "redo/records.h"

enum { TEST_SPACE = 9, TEST_PAGE = 4, TEST_END_LSN = 2000 };

struct log_bytes {
    uint8_t at[1024];
    size_t size;
};

static inline void add_byte(struct log_bytes *log, unsigned byte)
{
    cr_assert_lt(log->size, sizeof log->at);
    log->at[log->size++] = (uint8_t)byte;
}

/* Pairs of hex digits, and 'text in quotes'. Blanks mean nothing. */
static inline struct log_bytes hex(const char *text)
{
    struct log_bytes log = {0};
    for (bool quoted = false; *text; text++) {
        if (*text == '\'') {
            quoted = !quoted;
        } else if (quoted) {
            add_byte(&log, (uint8_t)*text);
        } else if (*text != ' ') {
            char pair[] = {text[0], text[1], '\0'};
            add_byte(&log, (unsigned)strtoul(pair, NULL, 16));
            text++;
        }
    }
    return log;
}

static inline void parts_free(struct mtr_parts *parts)
{
    vec_free(&parts->pieces);
    vec_free(&parts->file_ops);
}

/* Splits an mtr that fills `log`, and checks that each of its beginnings is only incomplete. */
static inline struct mtr_parts split_whole(const struct record_format *records,
                                           const struct log_bytes *log)
{
    struct mtr_parts parts = {0};
    struct error err = {0};
    size_t size = 0;
    for (size_t cut = 0; cut < log->size; cut++) {
        cr_assert_eq(records->split(log->at, cut, &parts, &size, &err), MTR_INCOMPLETE, "%zu", cut);
        cr_assert_eq(parts.pieces.count + parts.file_ops.count, 0);
    }
    cr_assert_eq(records->split(log->at, sizeof log->at, &parts, &size, &err), MTR_WHOLE, "%s",
                 err.text);
    cr_assert_eq(size, log->size);
    return parts;
}

static inline void expect_refused(const struct record_format *records, const char *text)
{
    struct log_bytes log = hex(text);
    struct mtr_parts parts = {0};
    struct error err = {0};
    size_t size;
    cr_expect_eq(records->split(log.at, log.size, &parts, &size, &err), MTR_FAILED, "%s", text);
    cr_expect_eq(err.code, CODE_REDO_DAMAGED, "%s", text);
    cr_expect_eq(parts.pieces.count + parts.file_ops.count, 0, "%s", text);
    parts_free(&parts);
}

static inline void expect_piece(const struct mtr_piece *piece, struct mtr_piece expected)
{
    cr_expect_eq(piece->space, expected.space);
    cr_expect_eq(piece->page, expected.page);
    cr_expect_eq(piece->offset, expected.offset);
    cr_expect_eq(piece->size, expected.size);
    cr_expect_eq(piece->kind, expected.kind);
}

static inline void expect_path(const uint8_t *path, size_t size, const char *expected)
{
    cr_assert_eq(size, strlen(expected));
    cr_expect_arr_eq(path, expected, size);
}

static inline void expect_bytes(const uint8_t *at, const char *text)
{
    struct log_bytes expected = hex(text);
    cr_expect_arr_eq(at, expected.at, expected.size, "%s", text);
}

static inline void expect_names(const struct record_format *records, const char *text,
                                const char *expected)
{
    struct log_bytes log = hex(text);
    char names[100];
    records->describe(&(struct redo_piece){.bytes = log.at, .size = (uint32_t)log.size}, names,
                      sizeof names);
    cr_expect_str_eq(names, expected);
}

static inline struct space_format plain_format(void)
{
    return (struct space_format){
        .id = TEST_SPACE, .logical_size = PAGE_SIZE_DEFAULT, .physical_size = PAGE_SIZE_DEFAULT};
}

/* Applies records as one piece. A failure must be a mismatch. */
static inline bool apply_log(const struct record_format *records, const struct space_format *format,
                             uint8_t *page, struct log_bytes log)
{
    struct redo_piece piece = {TEST_END_LSN - 1, TEST_END_LSN, log.at, (uint32_t)log.size,
                               PIECE_CHANGE};
    struct replay_scratch scratch = {0};
    struct error err = {0};
    bool ok =
        records->apply(&scratch, format, TEST_PAGE, (struct redo_selection){&piece, 1}, page, &err);
    replay_scratch_free(&scratch);
    cr_assert(ok ? page_lsn(page) == TEST_END_LSN : err.code == CODE_REDO_MISMATCH);
    return ok;
}
