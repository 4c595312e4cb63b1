/* Nothing is extracted: a member's path is only a name in the store's list, and a link is never
 * followed. */
#include "store/tar.h"

#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>

#include "store/listing.h"
#include "store/unarchive.h"
#include "support/path.h"

#define TAR_MAGIC "ustar"
enum { TAR_MAGIC_OFFSET = 257, MEMBERS_MAX = 8 * 1000 * 1000 };

struct tar_member {
    const char *path;
    size_t number;
    enum entry_type type;
    struct store_content *content; /* of a file */
};

struct tar {
    struct store *store;
    enum content_place place;
    struct intake *intake;
    struct unarchiver unarchiver;
    VEC(struct tar_member) members;
};

bool tar_begins(const struct reader *reader)
{
    return reader_available(reader) >= TAR_MAGIC_OFFSET + strlen(TAR_MAGIC) &&
           memcmp(reader_bytes(reader) + TAR_MAGIC_OFFSET, TAR_MAGIC, strlen(TAR_MAGIC)) == 0;
}

/* Drops the empty and "." parts, and so a leading slash, as tar does. May leave nothing. */
static bool tidy_path(const char *given, char path[PATH_IN_BACKUP_MAX], struct error *err)
{
    size_t length = 0;
    for (const char *part = given; *(part += strspn(part, "/"));) {
        size_t size = strcspn(part, "/");
        if (length + 1 + size >= PATH_IN_BACKUP_MAX)
            return error_set(err, CODE_LIMIT, "tar: a path has %zu bytes", strlen(given));
        if (size != 1 || *part != '.') {
            if (length > 0)
                path[length++] = '/';
            memcpy(path + length, part, size);
            length += size;
        }
        part += size;
    }
    path[length] = '\0';
    return length == 0 || path_is_safe(path) ||
           error_set(err, CODE_UNSAFE_PATH, "the path \"%s\" is not inside the backup", given);
}

static enum entry_type type_of(struct archive_entry *entry)
{
    if (archive_entry_hardlink(entry) || archive_entry_filetype(entry) == AE_IFLNK)
        return ENTRY_LINK;
    if (archive_entry_filetype(entry) == AE_IFDIR)
        return ENTRY_FOLDER;
    return archive_entry_filetype(entry) == AE_IFREG ? ENTRY_FILE : ENTRY_OTHER;
}

static bool spool_data(struct tar *tar, struct store_content *content, uint64_t size,
                       struct error *err)
{
    uint64_t first = (uint64_t)archive_filter_bytes(tar->unarchiver.archive, 0);
    for (;;) {
        const void *bytes;
        size_t count;
        la_int64_t offset;
        int result = archive_read_data_block(tar->unarchiver.archive, &bytes, &count, &offset);
        if (result == ARCHIVE_EOF)
            return content_extend(content, size, err) && content_finish(content, tar->intake, err);
        if (result != ARCHIVE_OK)
            return unarchiver_fail(&tar->unarchiver, err);
        if ((uint64_t)offset < content->size || (uint64_t)offset > size ||
            count > size - (uint64_t)offset)
            return error_set(err, CODE_STREAM_DAMAGED, "tar: its map of holes is out of order");
        tar->intake->position = first + (uint64_t)offset;
        if (!content_take(content, tar->intake, (uint64_t)offset, bytes, count, err))
            return false;
    }
}

static bool locate_data(struct tar *tar, struct store_content *content, uint64_t size,
                        struct error *err)
{
    struct archive *archive = tar->unarchiver.archive;
    uint64_t start = (uint64_t)archive_filter_bytes(archive, 0);
    if (archive_read_data_skip(archive) != ARCHIVE_OK)
        return unarchiver_fail(&tar->unarchiver, err);
    if ((uint64_t)archive_filter_bytes(archive, 0) - start < size)
        return error_set(err, CODE_STREAM_DAMAGED, "tar: it has less data than its size says");
    return content_put(content, (struct source_piece){0, start, size}, err);
}

static bool read_data(struct tar *tar, struct archive_entry *entry, const char *path,
                      struct store_content **out, struct error *err)
{
    /* Only the library knows where the data of a sparse member lies. */
    bool is_sparse = archive_entry_sparse_count(entry) > 0;
    enum content_place place = is_sparse ? CONTENT_SPOOL : tar->place;
    uint64_t size = (uint64_t)archive_entry_size(entry);
    if (!(*out = listing_new_content(tar->store, path, place)) ||
        !listing_place_content(tar->store, path, *out,
                               is_sparse ? NULL : tar->store->state->own_tape))
        return error_no_memory(err);
    return place == CONTENT_SPOOL ? spool_data(tar, *out, size, err)
                                  : locate_data(tar, *out, size, err);
}

static bool read_member(struct tar *tar, struct archive_entry *entry, struct error *err)
{
    char path[PATH_IN_BACKUP_MAX];
    const char *given = archive_entry_pathname(entry);
    if (!given)
        return error_set(err, CODE_STREAM_DAMAGED, "tar: a member has no name");
    if (tar->members.count == MEMBERS_MAX)
        return error_set(err, CODE_LIMIT, "more than %d files", MEMBERS_MAX);
    if (!tidy_path(given, path, err))
        return false;
    if (!*path)
        return true;

    struct tar_member member = {.path = arena_strdup(&tar->store->state->arena, path),
                                .number = tar->members.count,
                                .type = type_of(entry)};
    if (member.type == ENTRY_FILE && !read_data(tar, entry, path, &member.content, err))
        return error_wrap(err, "%s", path);
    return (member.path && vec_push(&tar->members, member)) || error_no_memory(err);
}

static bool read_members(struct tar *tar, struct error *err)
{
    struct archive *archive = tar->unarchiver.archive;
    for (;;) {
        struct archive_entry *entry;
        int result = archive_read_next_header(archive, &entry);
        if (result == ARCHIVE_EOF)
            break;
        /* A name that is not in the locale's character set is kept as bytes, with a warning. */
        if (result != ARCHIVE_OK && !(result == ARCHIVE_WARN && archive_errno(archive) == EILSEQ))
            return unarchiver_fail(&tar->unarchiver, err);
        if (archive_format(archive) == ARCHIVE_FORMAT_RAW)
            return unarchiver_fail(&tar->unarchiver, err);
        if (!read_member(tar, entry, err))
            return false;
    }
    if (archive_filter_bytes(archive, 0) == archive_read_header_position(archive))
        return error_set(err, CODE_STREAM_CUT,
                         "tar: ends early, after %" PRIu64 " bytes, with no end mark",
                         tar->unarchiver.input->position);
    return unarchiver_finish(&tar->unarchiver, err);
}

static int compare_members(const void *left, const void *right)
{
    const struct tar_member *a = left;
    const struct tar_member *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : compare_u64(a->number, b->number);
}

static size_t folder_length(const char *path)
{
    return (size_t)(path_name(path) - path);
}

/* Finds a file at the top of the backup. To take one of several backups would be to drop the
 * others without a word. */
static bool find_top(const struct tar *tar, const char **top, struct error *err)
{
    const struct tar_member *highest = NULL;
    vec_each (member, &tar->members)
        if (marks_backup_folder(path_name(member->path)) &&
            (!highest || folder_length(member->path) < folder_length(highest->path)))
            highest = member;
    if (!highest)
        return error_set(
            err, CODE_NOT_A_BACKUP,
            "it is a tar with no backup folder in it; if it holds streams, extract them");
    *top = highest->path;
    vec_each (member, &tar->members)
        if (marks_backup_folder(path_name(member->path)) &&
            strncmp(member->path, *top, folder_length(*top)) != 0)
            return error_set(err, CODE_NOT_A_BACKUP,
                             "it is a tar of several backups, with %s and %s; extract it", *top,
                             member->path);
    return true;
}

/* A folder's listing does not look into these either. */
static bool is_in_leftover_folder(const char *path)
{
    char folder[PATH_IN_BACKUP_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *(char *)mempcpy(folder, path, (size_t)(slash - path)) = '\0';
        if (leftover_reason(folder, true))
            return true;
    }
    return false;
}

static bool list_member(struct store *store, const char *path, const struct tar_member *member,
                        struct error *err)
{
    if (member->type == ENTRY_FILE)
        return listing_add(store, path, member->content, err);
    enum file_role role = listing_plain_role(store, path);
    /* A link with a plain name at the top may have stood for a database, or for ibdata1. */
    bool is_harmless = role == ROLE_STRAY || member->type == ENTRY_FOLDER;
    if (!is_harmless)
        return error_set(err, CODE_UNSAFE_PATH, "%s in the tar is %s", path,
                         member->type == ENTRY_LINK ? "a link" : "not a regular file");
    return vec_push(&store->extras, (struct store_extra){path, member->type}) ||
           error_no_memory(err);
}

static bool list_members(struct tar *tar, struct error *err)
{
    const char *top;
    if (!find_top(tar, &top, err))
        return false;
    size_t length = folder_length(top);
    vec_sort(&tar->members, compare_members);
    for (size_t i = 0; i < tar->members.count; i++) {
        const struct tar_member *member = &tar->members.items[i];
        /* As when it is extracted, the last member of a name counts. */
        bool is_replaced = i + 1 < tar->members.count && same_text(member->path, member[1].path);
        if (is_replaced || strncmp(member->path, top, length) != 0 ||
            is_in_leftover_folder(member->path + length))
            continue;
        if (!list_member(tar->store, member->path + length, member, err))
            return false;
    }
    return true;
}

bool tar_list(struct store *store, struct reader *reader, enum content_place place,
              struct intake *intake, struct error *err)
{
    struct tar tar = {store, place, .intake = intake};
    struct error later;
    /* A probe picks files by their paths in the backup, which are known only at the tar's end. */
    store->state->plan.head_size = NULL;
    bool ok =
        unarchiver_open(&tar.unarchiver, reader, "tar", archive_read_support_format_tar, err) &&
        read_members(&tar, err);
    ok = list_members(&tar, ok ? err : &later) && ok;
    /* A search for backups passes over a tar of something else, as over any other file. */
    if (!ok && err->code == CODE_NOT_A_BACKUP)
        store->kind = STORE_FILE;
    unarchiver_close(&tar.unarchiver);
    vec_free(&tar.members);
    return ok;
}
