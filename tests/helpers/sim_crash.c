/* What a simulated disk holds after a kill or a power loss. */
#include "helpers/sim_disk.h"

#include "support/bytes.h"

enum fate { PENDING, DURABLE, FORGOTTEN };

struct sim_disk *sim_after_kill(const struct sim_disk *disk, size_t count)
{
    struct sim_disk *next = sim_disk_new(disk->origin);
    next->mount = disk->mount;
    for (size_t i = 0; i < count; i++) {
        if (!vec_push(&next->changes, disk->changes.items[i]))
            abort();
        sim_tree_apply(next->now, &disk->changes.items[i]);
    }
    return next;
}

static bool covers(const struct sim_change *sync, const struct sim_change *change)
{
    if (sync->kind == SIM_FORGET && change->kind != SIM_WRITE)
        return false;
    return sync->node == SIM_NONE || (sync->node == change->node && change->kind != SIM_MOVE);
}

/* Crosses a folder off those that a move still waits for. True if that was the last. */
static bool settles(uint32_t folder, struct sim_change *move)
{
    if (move->kind != SIM_MOVE)
        return false;
    if (move->from.folder == folder)
        move->from.text = NULL;
    if (move->to.folder == folder)
        move->to.text = NULL;
    return !move->from.text && !move->to.text;
}

/* A folder whose removal is durable cannot come back with what was in it. */
static void settle_folder(const struct sim_change *changes, struct sim_change *waiting,
                          enum fate *fates, size_t count, uint32_t folder)
{
    for (size_t i = 0; i < count; i++) {
        if (fates[i] != PENDING || !settles(folder, &waiting[i]))
            continue;
        fates[i] = DURABLE;
        if (changes[i].is_folder && !changes[i].to.text)
            settle_folder(changes, waiting, fates, i, changes[i].node);
    }
}

static enum fate *decide_fates(const struct sim_change *changes, const struct sim_power_loss *how)
{
    enum fate *fates = calloc(how->count + 1, sizeof *fates);
    struct sim_change *waiting = calloc(how->count + 1, sizeof *waiting);
    if (!fates || !waiting)
        abort();
    for (size_t i = 0; i < how->count; i++) {
        waiting[i] = changes[i];
        if ((changes[i].kind != SIM_SYNC && changes[i].kind != SIM_FORGET) ||
            i + 1 == how->swallowed)
            continue;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (fates[earlier] == PENDING && covers(&changes[i], &changes[earlier]))
                fates[earlier] = changes[i].kind == SIM_SYNC ? DURABLE : FORGOTTEN;
        if (changes[i].kind == SIM_SYNC && changes[i].is_folder)
            settle_folder(changes, waiting, fates, i, changes[i].node);
    }
    free(waiting);
    return fates;
}

/* The file grows as if all had been written. */
static void lose_bytes(struct sim_tree *tree, struct sim_change write)
{
    write.offset += write.size;
    write.size = 0;
    sim_tree_apply(tree, &write);
}

static void tear(struct sim_tree *tree, const struct sim_change *write, uint64_t seed)
{
    struct sim_change sector = *write;
    for (uint64_t done = 0; done < write->size; done += sector.size) {
        sector.offset = write->offset + done;
        sector.size = min_u64(write->size - done, SIM_SECTOR - sector.offset % SIM_SECTOR);
        sector.bytes = write->bytes ? write->bytes + done : NULL;
        if (mix_u64(seed + done) & 1)
            sim_tree_apply(tree, &sector);
    }
}

static void apply_pending(struct sim_tree *tree, const struct sim_change *change,
                          enum sim_loss loss, bool is_newest, uint64_t chance)
{
    bool is_write = change->kind == SIM_WRITE;
    if (loss == SIM_LOSE_DATA && is_write)
        lose_bytes(tree, *change);
    else if (loss == SIM_LOSE_SOME && is_write && chance % 3 == 0)
        tear(tree, change, chance);
    else if (loss == SIM_LOSE_DATA || (loss == SIM_LOSE_NAMES && change->kind != SIM_MOVE) ||
             (loss == SIM_LOSE_OLDER && is_newest) || (loss == SIM_LOSE_SOME && chance % 2 == 0))
        sim_tree_apply(tree, change);
}

struct sim_tree *sim_after_power_loss(const struct sim_disk *disk, struct sim_power_loss how)
{
    const struct sim_change *changes = disk->changes.items;
    enum fate *fates = decide_fates(changes, &how);
    struct sim_tree *tree = sim_tree_copy(disk->origin);
    for (size_t i = 0; i < how.count; i++) {
        if (fates[i] == DURABLE)
            sim_tree_apply(tree, &changes[i]);
        else if (fates[i] == FORGOTTEN)
            lose_bytes(tree, changes[i]);
        else
            apply_pending(tree, &changes[i], how.loss, i + 1 == how.count,
                          mix_u64(mix_u64(how.seed) + i));
    }
    free(fates);
    return tree;
}

const char *sim_loss_name(enum sim_loss loss)
{
    static const char *const names[SIM_LOSSES] = {
        [SIM_LOSE_ALL] = "all that was not synced",
        [SIM_LOSE_DATA] = "the writes that were not synced",
        [SIM_LOSE_NAMES] = "the names that were not synced",
        [SIM_LOSE_OLDER] = "all that was not synced but the newest change",
        [SIM_LOSE_SOME] = "some of what was not synced",
    };
    return names[loss];
}

const struct sim_change *sim_find_written(const struct sim_disk *disk, const void *bytes,
                                          size_t size)
{
    vec_each (change, &disk->changes)
        if (change->bytes && memmem(change->bytes, change->size, bytes, size))
            return change;
    return NULL;
}
