/* The input is read as a journal's plan, and again as the steps of one whose header is good. No
 * plan that is accepted may reach outside its folder or its buffer. */
#include <stdlib.h>

#include "prepare/journal/plan_file.h"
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

#define HEADER "XBPLAN\r\n\1\0\0\0CRC.LENGTH.."
#define ONE_SET_ONE_STEP HEADER "{}\0\1\0\0\0inc\0key\0\1\0\0\0\0\0\0\0"
#define TWO_EXTENTS ONE_SET_ONE_STEP "\4file\0\0SUM.\2\0\0\0"
#define ONE_FILE "XBPLAN\r\n\2\0\0\0CRC.LENGTH..{}\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse(data, size);
    parse_after(HEADER, sizeof HEADER - 1, data, size);
    parse_after(ONE_SET_ONE_STEP, sizeof ONE_SET_ONE_STEP - 1, data, size);
    parse_after(TWO_EXTENTS, sizeof TWO_EXTENTS - 1, data, size);
    parse_after(ONE_FILE, sizeof ONE_FILE - 1, data, size);
    return 0;
}
