/* The simulated disk as a `struct fs`. */
#include "helpers/sim_disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "support/bytes.h"
#include "support/path.h"

enum { FIRST_FD = 1 << 20, DEVICE = 0xD15C };

#define MUST(condition) ((condition) ? (void)0 : abort())

/* What a path or a descriptor stands for. */
struct target {
    struct sim_name name; /* its folder is SIM_NONE if that does not exist */
    uint32_t node;
    struct sim_handle *handle;
    const char *path;
};

static bool is_simulated(const char *path)
{
    return same_text(path, SIM_ROOT) || starts_with(path, SIM_ROOT "/");
}

/* The name as the folder spells it. A name that is there exactly wins, so that a test can keep its
 * inputs on the same disk. */
static struct sim_name spell(const struct sim_disk *disk, struct sim_name name)
{
    if (disk->mount.ignores_case && name.folder != SIM_NONE &&
        sim_tree_child(disk->now, name) == SIM_NONE)
        vec_each (entry, &disk->now->nodes.items[name.folder].entries)
            if (strcasecmp(entry->name, name.text) == 0)
                name.text = entry->name;
    return name;
}

static struct target look_up(const struct sim_disk *disk, const char *path)
{
    struct target target = {.name = {SIM_NONE, NULL}, .node = SIM_NONE, .path = path};
    if (!path || !is_simulated(path))
        return target;
    target.path += strlen(SIM_ROOT);
    target.node = SIM_ROOT_NODE;
    struct path copy;
    snprintf(copy.text, sizeof copy.text, "%s", target.path);
    for (char *rest = copy.text, *part; (part = strsep(&rest, "/"));) {
        if (!*part || same_text(part, "."))
            continue;
        target.name = spell(disk, (struct sim_name){target.node, part});
        target.node = sim_tree_child(disk->now, target.name);
        if (target.name.text == part)
            target.name.text = path_name(path);
    }
    return target;
}

static struct sim_node *node_of(const struct sim_disk *disk, uint32_t node)
{
    return &disk->now->nodes.items[node];
}

static const char *keep_text(struct sim_disk *disk, const char *text)
{
    return text ? arena_strdup(&disk->arena, text) : NULL;
}

static int64_t record(struct sim_disk *disk, struct sim_change change)
{
    change.from.text = keep_text(disk, change.from.text);
    change.to.text = keep_text(disk, change.to.text);
    MUST(vec_push(&disk->changes, change));
    sim_tree_apply(disk->now, &change);
    return 0;
}

static int64_t open_node(struct sim_disk *disk, uint32_t node, const char *path, bool writable)
{
    size_t at = 0;
    while (at < disk->handles.count && disk->handles.items[at].open)
        at++;
    if (at == disk->handles.count)
        MUST(vec_push(&disk->handles, (struct sim_handle){0}));
    disk->handles.items[at] = (struct sim_handle){
        .open = true, .writable = writable, .node = node, .path = keep_text(disk, path)};
    return FIRST_FD + (int64_t)at;
}

static uint32_t new_node(struct sim_disk *disk)
{
    MUST(vec_push(&disk->now->nodes, (struct sim_node){0}));
    return (uint32_t)disk->now->nodes.count - 1;
}

/* All at once, so that the caller may remove what it has seen. */
static int64_t list(const struct sim_node *folder, struct sim_handle *handle,
                    const struct sim_disk *disk, const struct fs_call *call)
{
    uint64_t filled = 0;
    for (; handle->position < folder->entries.count; handle->position++) {
        const struct sim_entry *entry = &folder->entries.items[handle->position];
        size_t length = strlen(entry->name) + 1;
        size_t size = (offsetof(struct dirent64, d_name) + length + 7) & ~(size_t)7;
        MUST(filled + size <= call->size);
        struct dirent64 *out = (void *)((uint8_t *)call->buffer + filled);
        out->d_ino = entry->node + 1;
        out->d_reclen = (unsigned short)size;
        out->d_type = node_of(disk, entry->node)->is_folder ? DT_DIR : DT_REG;
        memcpy(out->d_name, entry->name, length);
        filled += size;
    }
    return (int64_t)filled;
}

static int64_t look(struct sim_disk *disk, const struct fs_call *call, struct target target)
{
    if (target.node == SIM_NONE)
        return -ENOENT;
    const struct sim_node *node = node_of(disk, target.node);
    switch (call->op) {
    case FS_OPEN:
        if ((call->flags & O_DIRECTORY) && !node->is_folder)
            return -ENOTDIR;
        if ((call->flags & O_RDWR) && node->is_folder)
            return -EISDIR;
        return open_node(disk, target.node, target.path, call->flags & O_RDWR);
    case FS_CLOSE:
        target.handle->open = false;
        if (target.handle->temporary_name.text)
            record(disk,
                   (struct sim_change){SIM_MOVE, target.node, .from = target.handle->temporary_name,
                                       .text = "close"});
        return target.handle->lost_a_write ? -disk->failure : 0;
    case FS_TRUSTS_SYNC:
        return !disk->mount.ignores_sync_all;
    case FS_READ:
    case FS_READ_NEXT: {
        uint64_t offset = call->op == FS_READ ? call->offset : target.handle->position;
        uint64_t size = sim_tree_read(disk->now, target.node, call->buffer, call->size, offset);
        target.handle->position += call->op == FS_READ ? 0 : size;
        return node->is_folder ? -EISDIR : (int64_t)size;
    }
    case FS_STAT:
        *(struct stat *)call->buffer =
            (struct stat){.st_dev = DEVICE,
                          .st_ino = target.node + 1,
                          .st_mode = (node->is_folder ? S_IFDIR : S_IFREG) | node->owner.mode,
                          .st_nlink = node->links,
                          .st_uid = node->owner.user,
                          .st_gid = node->owner.group,
                          .st_size = (off_t)node->size,
                          .st_blksize = SIM_BLOCK,
                          .st_blocks = (blkcnt_t)(node->size + 511) / 512};
        return 0;
    case FS_LIST:
        return list(node, target.handle, disk, call);
    case FS_FREE_SPACE:
        return (int64_t)disk->free_space;
    case FS_RESOLVE:
        snprintf(call->buffer, PATH_MAX, "%s", call->path);
        return 0;
    default:
        return 0;
    }
}

static int64_t change_names(struct sim_disk *disk, const struct fs_call *call, struct target target,
                            const char *text)
{
    struct sim_change change = {.kind = SIM_MOVE, .node = target.node, .text = text};
    if (call->op == FS_CREATE || call->op == FS_MAKE_FOLDER) {
        if (target.node != SIM_NONE || target.name.folder == SIM_NONE)
            return target.node != SIM_NONE ? -EEXIST : -ENOENT;
        change.node = new_node(disk);
        change.is_folder = call->op == FS_MAKE_FOLDER;
        change.owner = (struct owner){geteuid(), getegid(), .mode = (mode_t)call->flags};
        change.to = target.name;
        record(disk, change);
        return change.is_folder ? 0 : open_node(disk, change.node, target.path, true);
    }

    if (target.node == SIM_NONE)
        return -ENOENT;
    change.is_folder = node_of(disk, target.node)->is_folder;
    if (call->op != FS_LINK)
        change.from = target.name;
    if (call->op == FS_REMOVE || call->op == FS_REMOVE_FOLDER) {
        if (change.is_folder != (call->op == FS_REMOVE_FOLDER))
            return change.is_folder ? -EISDIR : -ENOTDIR;
        return node_of(disk, target.node)->entries.count ? -ENOTEMPTY : record(disk, change);
    }

    struct target to = look_up(disk, call->other_path);
    if (to.name.folder == SIM_NONE)
        return -ENOENT;
    if (to.node != SIM_NONE) {
        if (call->op == FS_LINK || to.node == target.node)
            return call->op == FS_LINK ? -EEXIST : 0;
        if (node_of(disk, to.node)->is_folder != change.is_folder)
            return change.is_folder ? -ENOTDIR : -EISDIR;
        if (node_of(disk, to.node)->entries.count)
            return -ENOTEMPTY;
    }
    change.to = to.name;
    return record(disk, change);
}

static int64_t change_file(struct sim_disk *disk, const struct fs_call *call, struct target target,
                           const char *text)
{
    struct sim_change change = {.kind = SIM_WRITE,
                                .node = target.node,
                                .size = call->size,
                                .offset = call->offset,
                                .text = text};
    uint64_t size = node_of(disk, target.node)->size;
    uint8_t *bytes;
    switch (call->op) {
    case FS_SYNC_FILE:
    case FS_SYNC_ALL:
        if (call->op == FS_SYNC_ALL && disk->mount.ignores_sync_all)
            return 0;
        if (target.handle->lost_a_write)
            return -disk->failure;
        change.kind = SIM_SYNC;
        change.is_folder = call->op == FS_SYNC_FILE && node_of(disk, target.node)->is_folder;
        change.node = call->op == FS_SYNC_ALL ? SIM_NONE : target.node;
        return record(disk, change);
    case FS_SET_OWNER:
        change.kind = SIM_OWN;
        change.owner = *(const struct owner *)call->data;
        change.owner.mode &= 0777;
        return record(disk, change);
    case FS_RESIZE:
        change.kind = SIM_RESIZE;
        break;
    case FS_PUNCH:
        change.offset = min_u64(call->offset, size);
        change.size = min_u64(call->size, size - change.offset);
        break;
    case FS_WRITE:
        MUST(bytes = arena_alloc(&disk->arena, call->size));
        change.bytes = memcpy(bytes, call->data, call->size);
        break;
    case FS_CLONE: {
        if (!disk->mount.can_clone)
            return -EOPNOTSUPP;
        uint32_t from = disk->handles.items[call->other_fd - FIRST_FD].node;
        MUST(bytes = arena_alloc(&disk->arena, node_of(disk, from)->size + 1));
        change.size = sim_tree_read(disk->now, from, bytes, UINT64_MAX, 0);
        change.bytes = bytes;
        break;
    }
    default:
        return 0;
    }
    if (!target.handle->writable)
        return -EBADF;
    record(disk, change);
    return call->op == FS_WRITE ? (int64_t)call->size : 0;
}

static const char *describe(struct sim_disk *disk, const struct fs_call *call, const char *path)
{
    static const char *const verbs[] = {
        [FS_CREATE] = "create",        [FS_WRITE] = "write",
        [FS_RESIZE] = "resize",        [FS_PUNCH] = "punch",
        [FS_CLONE] = "clone",          [FS_SET_OWNER] = "own",
        [FS_RENAME] = "rename",        [FS_LINK] = "link",
        [FS_REMOVE] = "remove",        [FS_MAKE_FOLDER] = "make",
        [FS_REMOVE_FOLDER] = "remove", [FS_SYNC_FILE] = "sync-file",
        [FS_SYNC_ALL] = "sync-all",
    };
    if (call->size)
        return arena_printf(&disk->arena, "%s %s, %" PRIu64 " bytes at %" PRIu64, verbs[call->op],
                            path, call->size, call->offset);
    return arena_printf(&disk->arena, "%s %s%s%s", verbs[call->op], path,
                        call->other_path ? " to " : "",
                        call->other_path ? look_up(disk, call->other_path).path : "");
}

static bool needs_space(enum fs_op op)
{
    return op == FS_CREATE || op == FS_WRITE || op == FS_CLONE || op == FS_MAKE_FOLDER ||
           op == FS_LINK || op == FS_RENAME;
}

static int64_t change_or_fail(struct sim_disk *disk, struct fs_call call, struct target target)
{
    const char *text = describe(disk, &call, target.path);
    bool is_sync = call.op == FS_SYNC_FILE || call.op == FS_SYNC_ALL;
    bool is_the_one = disk->calls++ == disk->failing_call;
    bool is_full = disk->failed && disk->failure == ENOSPC && needs_space(call.op);
    if (is_the_one)
        disk->failed = text;
    disk->went_on |=
        disk->sync_failed && !is_sync && call.op != FS_REMOVE && call.op != FS_REMOVE_FOLDER;

    if ((is_the_one || is_full) && call.op == FS_WRITE && disk->mount.fails_late) {
        target.handle->lost_a_write = true;
        return (int64_t)call.size;
    }
    uint64_t middle = (call.offset + call.size / 2) / SIM_SECTOR * SIM_SECTOR;
    if (is_the_one && call.op == FS_WRITE && disk->failure == ENOSPC && middle > call.offset) {
        call.size = middle - call.offset;
    } else if (is_the_one || is_full) {
        if (is_sync) {
            disk->sync_failed = true;
            record(disk,
                   (struct sim_change){.kind = SIM_FORGET,
                                       .node = call.op == FS_SYNC_ALL ? SIM_NONE : target.node,
                                       .text = text});
        }
        return -disk->failure;
    }
    return call.path ? change_names(disk, &call, target, text)
                     : change_file(disk, &call, target, text);
}

static int64_t open_temporary(struct sim_disk *disk, const char *folder)
{
    uint32_t node = new_node(disk);
    int64_t fd = open_node(disk, node, "a temporary file", true);
    if (disk->mount.names_temporaries) {
        struct sim_name name = {look_up(disk, folder).node, ".fuse_hidden0000000200000001"};
        disk->handles.items[fd - FIRST_FD].temporary_name = name;
        record(disk, (struct sim_change){SIM_MOVE, node, .to = name, .text = "make a temporary"});
    }
    return fd;
}

static int64_t call_disk(struct sim_disk *disk, const struct fs_call *call)
{
    if (call->op == FS_TEMPORARY)
        return open_temporary(disk, call->path);
    struct target target = look_up(disk, call->path);
    if (!call->path) {
        target.handle = &disk->handles.items[call->fd - FIRST_FD];
        MUST(target.handle->open);
        target.node = target.handle->node;
        target.path = target.handle->path;
    }
    return call->op < FS_CREATE ? look(disk, call, target) : change_or_fail(disk, *call, target);
}

static int64_t call_fs(const struct fs *fs, const struct fs_call *call)
{
    /* Elsewhere the program may only read, as it does to learn the machine's limits. */
    if (call->op != FS_TEMPORARY && (call->path ? !is_simulated(call->path) : call->fd < FIRST_FD))
        return call->op < FS_CREATE ? fs_system()->call(fs_system(), call) : -EROFS;

    struct sim_disk *disk = (struct sim_disk *)fs;
    pthread_mutex_lock(&disk->lock);
    int64_t result = call_disk(disk, call);
    pthread_mutex_unlock(&disk->lock);
    return result;
}

struct sim_disk *sim_disk_new(const struct sim_tree *origin)
{
    struct sim_disk *disk = malloc(sizeof *disk);
    MUST(disk);
    *disk = (struct sim_disk){.fs = {call_fs},
                              .failing_call = SIZE_MAX,
                              .free_space = 100 * GIB,
                              .now = sim_tree_copy(origin),
                              .origin = origin};
    pthread_mutex_init(&disk->lock, NULL);
    return disk;
}

void sim_disk_free(struct sim_disk *disk)
{
    pthread_mutex_destroy(&disk->lock);
    sim_tree_free(disk->now);
    vec_free(&disk->changes);
    vec_free(&disk->handles);
    arena_free(&disk->arena);
    free(disk);
}
