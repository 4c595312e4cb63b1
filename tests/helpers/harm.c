#include "helpers/harm.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

#include "helpers/scratch.h"
#include "support/bytes.h"
#include "support/crc.h"

enum { PAGE = 16384, LOG_HEADER = 512, CRC_SIZE = 4 };

static void seal(const char *path, uint64_t offset, size_t size)
{
    uint8_t bytes[PAGE];
    disk_read_at(path, offset, bytes, size);
    put_be32(bytes + size - CRC_SIZE, crc32c(0, bytes, size - CRC_SIZE));
    disk_write_at(path, offset, bytes, size);
}

static void edit(const char *path, const char *old, const char *new)
{
    const char *text = (char *)disk_read(path, NULL);
    const char *at = strstr(text, old);
    cr_assert(at, "%s does not hold \"%s\"", path, old);
    disk_write_text(path, scratch_text("%.*s%s%s", (int)(at - text), text, new, at + strlen(old)));
}

static void harm_one(const char *folder, const struct harm *harm)
{
    const char *path = scratch_text("%s/%s", folder, harm->path);
    uint64_t offset = (harm->offset < 0 ? disk_size(path) : 0) + (uint64_t)harm->offset;
    uint8_t bytes[PAGE] = {0};

    switch (harm->kind) {
    case HARM_NONE:
        break;
    case HARM_REMOVE:
        tree_remove(path);
        break;
    case HARM_CUT:
        disk_cut(path, offset);
        break;
    case HARM_FLIP:
        disk_flip(path, offset);
        break;
    case HARM_ZERO:
        cr_assert_leq(harm->number, PAGE);
        disk_write_at(path, offset, bytes, (size_t)harm->number);
        break;
    case HARM_PUT:
        put_be32(bytes, (uint64_t)harm->number);
        disk_write_at(path, offset, bytes, sizeof(uint32_t));
        break;
    case HARM_WRITE:
        disk_write_text(path, harm->text);
        break;
    case HARM_EDIT:
        edit(path, harm->text, harm->other_text);
        break;
    case HARM_COPY:
        if (disk_exists(path))
            tree_remove(path);
        folder = harm->other_text ? fixture_path(harm->other_text) : folder;
        tree_copy(scratch_text("%s/%s", folder, harm->text), path);
        break;
    case HARM_COPY_PAGE:
        disk_read_at(scratch_text("%s/%s", folder, harm->text), (uint64_t)harm->number, bytes,
                     PAGE);
        disk_write_at(path, offset, bytes, PAGE);
        break;
    case HARM_MOVE:
        cr_assert_eq(rename(scratch_text("%s/%s", folder, harm->text), path), 0);
        break;
    case HARM_LINK:
        cr_assert_eq(symlink(harm->text, path), 0);
        break;
    case HARM_SEAL:
    case HARM_SEAL_LOG:
        seal(path, offset, harm->kind == HARM_SEAL ? PAGE : LOG_HEADER);
        break;
    }
}

void harm_all(const char *folder, const struct harm *harms, size_t count)
{
    for (size_t i = 0; i < count && harms[i].kind != HARM_NONE; i++)
        harm_one(folder, &harms[i]);
}
