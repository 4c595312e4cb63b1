/* The input is read as a journal's plan, and again as the steps of one whose header is good. No
 * plan that is accepted may reach outside its folder or its buffer.
 *
 * It is also read as the receipt of a move, which may remove nothing outside the base. */
#include <errno.h>
#include <stdlib.h>

#include "prepare/journal/plan_file.h"
#include "prepare/target/move.h"
#include "support/bytes.h"
#include "support/crc.h"
#include "support/path.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { AT_CHECKSUM = 12, AT_LENGTH = 16 };

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool stays_inside(const char *path)
{
    return *path && *path != '/' && !same_text(path, "..") && !starts_with(path, "../") &&
           !ends_with(path, "/..") && !strstr(path, "/../");
}

static void check_step(const struct plan *plan, const struct step *step)
{
    require(step->kind == STEP_BARRIER || stays_inside(step->path));
    require(step->kind != STEP_MOVE || stays_inside(step->to));
    for (uint32_t i = 0; i < step->extent_count; i++) {
        const struct extent *extent = &step->extents[i];
        require(extent->backup == FROM_ZEROS || stays_inside(extent->path));
        require(extent->backup >= FROM_ZEROS || extent->backup < plan->backups.count);
        require(extent->to >= step->extents->to &&
                extent->to - step->extents->to + extent->size <= PATCH_SPAN_MAX);
    }
}

static void parse(const uint8_t *bytes, size_t size)
{
    struct plan plan;
    const char *note;
    size_t length;
    struct error err;
    if (plan_file_parse(bytes, size, &plan, &note, &length, &err)) {
        require(length <= size && strlen(note) < size);
        vec_each (step, &plan.steps)
            check_step(&plan, step);
        vec_each (file, &plan.files)
            require(stays_inside(file->path) && file->stride);
    } else {
        require(err.code == CODE_JOURNAL_DAMAGED);
    }
    plan_free(&plan);
}

static void parse_after(const char *start, size_t start_size, const uint8_t *data, size_t size)
{
    size_t length = start_size + size;
    uint8_t *bytes = memcpy(malloc(length), start, start_size);
    memcpy(bytes + start_size, data, size);
    put_le64(bytes + AT_LENGTH, length);
    put_le32(bytes + AT_CHECKSUM, crc32c(0, bytes + AT_LENGTH, length - AT_LENGTH));
    parse(bytes, length);
    free(bytes);
}

/* A disk with the receipt and no checkpoints file. Every other path is an empty file. */
struct moved_disk {
    struct fs fs;
    const uint8_t *receipt;
    size_t size;
    size_t read;
};

static int64_t moved_call(const struct fs *fs, const struct fs_call *call)
{
    struct moved_disk *disk = (struct moved_disk *)fs;
    size_t size = min_u64(call->size, disk->size - disk->read);
    switch (call->op) {
    case FS_STAT:
        if (call->path && ends_with(call->path, "_checkpoints"))
            return -ENOENT;
        bool is_receipt = !call->path || ends_with(call->path, RECEIPT_FILE);
        *(struct stat *)call->buffer =
            (struct stat){.st_mode = S_IFREG, .st_size = is_receipt ? (off_t)disk->size : 0};
        return 0;
    case FS_READ_NEXT:
        memcpy(call->buffer, disk->receipt + disk->read, size);
        disk->read += size;
        return (int64_t)size;
    case FS_RESOLVE:
        memcpy(call->buffer, call->path, strlen(call->path) + 1);
        return 0;
    case FS_REMOVE:
    case FS_REMOVE_FOLDER:
        require(starts_with(call->path, "/base/") && stays_inside(call->path + strlen("/base/")));
        return 0;
    default:
        return 0;
    }
}

static void resume_move(const uint8_t *data, size_t size)
{
    struct moved_disk disk = {{moved_call}, data, size, 0};
    struct prepare_request request = {(const char *[]){"/base"}, .count = 1};
    struct outcome outcome = {0};
    struct report report;
    struct run run = {&(struct context){.fs = &disk.fs}, &request, &report, .outcome = &outcome};
    struct error err;
    report_init(&report, NULL);
    bool ok = move_resume(&(struct move){&run, .key = 1}, &err);
    require((outcome.change == CHANGE_DONE) == (ok && outcome.resumed));
    report_free(&report);
}

#define HEADER "XBPLAN\r\n\1\0\0\0CRC.LENGTH.."
#define ONE_SET_ONE_STEP HEADER "{}\0\1\0\0\0inc\0key\0\1\0\0\0\0\0\0\0"
#define TWO_EXTENTS ONE_SET_ONE_STEP "\4file\0\0SUM.\2\0\0\0"
#define ONE_FILE "XBPLAN\r\n\2\0\0\0CRC.LENGTH..{}\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    resume_move(data, size);
    parse(data, size);
    parse_after(HEADER, sizeof HEADER - 1, data, size);
    parse_after(ONE_SET_ONE_STEP, sizeof ONE_SET_ONE_STEP - 1, data, size);
    parse_after(TWO_EXTENTS, sizeof TWO_EXTENTS - 1, data, size);
    parse_after(ONE_FILE, sizeof ONE_FILE - 1, data, size);
    return 0;
}
