#include "commands/repair/edit.h"

static bool is_base(const struct repair_pass *pass, const struct backup *backup)
{
    return backup == &pass->chain.members[0].backup;
}

/* Where the draft keeps a backup's file. */
static bool locate(const struct repair_pass *pass, const struct backup *backup, const char *name,
                   const char *suffix, struct path *out, struct error *err)
{
    if (is_base(pass, backup))
        return path_format(out, err, "%s", name);
    return path_format(out, err, FIXES_FOLDER "/%s/%s%s", backup_key(backup).text, name, suffix);
}

static bool is_in_draft(const struct repair_pass *pass, const char *path)
{
    const struct draft *draft = &pass->repair->draft;
    struct path whole;
    struct error ignored;
    return path_join(&whole, draft->base, path, &ignored) && fs_exists(&draft->fs, whole.text);
}

bool edit_write(struct repair_pass *pass, const struct backup *backup, const char *name,
                const void *bytes, size_t size, struct error *err)
{
    struct path path;
    return locate(pass, backup, name, ".fix", &path, err) &&
           draft_write(&pass->repair->draft, path.text, bytes, size, err);
}

bool edit_copy(struct repair_pass *pass, const struct backup *backup, const char *name,
               const struct backup *from, const struct store_entry *entry, struct error *err)
{
    struct path path;
    struct source source = {0};
    bool ok = locate(pass, backup, name, ".fix", &path, err) &&
              store_check_entry(&from->store, entry, err) &&
              store_open_entry(&from->store, entry, &source, err) &&
              draft_copy(&pass->repair->draft, path.text, &source, err);
    source_close(&source);
    return ok;
}

bool edit_set_aside(struct repair_pass *pass, const struct backup *backup,
                    const struct store_entry *entry, struct error *err)
{
    struct draft *draft = &pass->repair->draft;
    const char *packed = store_entry_packed_path(entry);
    struct path path;
    if (!locate(pass, backup, entry->path, ".fix", &path, err) ||
        !draft_set_aside(draft, path.text, err))
        return false;
    if (is_base(pass, backup))
        return !packed || draft_set_aside(draft, packed, err);
    return locate(pass, backup, entry->path, ".hide", &path, err) &&
           draft_write(draft, path.text, "", 0, err);
}

/* A file that is packed, or an incremental's, is changed in a copy. */
static bool make_editable(struct repair_pass *pass, const struct backup *backup, const char *name,
                          struct path *path, struct error *err)
{
    const struct store_entry *entry = store_find(&backup->store, name);
    return locate(pass, backup, name, ".fix", path, err) &&
           (!entry || draft_find(&pass->repair->draft, path->text) ||
            is_in_draft(pass, path->text) || edit_copy(pass, backup, name, backup, entry, err));
}

bool edit_patch(struct repair_pass *pass, const struct backup *backup, const char *name,
                uint64_t offset, const void *bytes, uint32_t size, struct error *err)
{
    struct path path;
    return make_editable(pass, backup, name, &path, err) &&
           draft_patch(&pass->repair->draft, path.text, offset, bytes, size, err);
}

bool edit_extend(struct repair_pass *pass, const struct backup *backup, const char *name,
                 uint64_t size, struct error *err)
{
    struct path path;
    return make_editable(pass, backup, name, &path, err) &&
           draft_extend(&pass->repair->draft, path.text, size, err);
}

bool edit_drop_copy(struct repair_pass *pass, const struct backup *backup,
                    const struct space_copy *copy, struct error *err)
{
    const struct store_entry *meta =
        copy->kind == COPY_DELTA ? store_find(&backup->store, copy_stem(copy, ".meta").text) : NULL;
    return (!copy->entry || edit_set_aside(pass, backup, copy->entry, err)) &&
           (!meta || edit_set_aside(pass, backup, meta, err));
}

bool edit_was_made(const struct repair_pass *pass, const struct backup *backup, const char *name)
{
    struct path fix;
    struct path hide;
    struct error ignored;
    if (is_base(pass, backup))
        return draft_find(&pass->repair->draft, name);
    return locate(pass, backup, name, ".fix", &fix, &ignored) &&
           locate(pass, backup, name, ".hide", &hide, &ignored) &&
           (is_in_draft(pass, fix.text) || is_in_draft(pass, hide.text));
}

struct file_name copy_stem(const struct space_copy *copy, const char *suffix)
{
    return copy->kind == COPY_DELTA ? with_extension(copy->path, suffix)
                                    : file_name_of(copy->path, strlen(copy->path), suffix);
}

bool backup_uses_name(const struct backup *backup, const char *name, const struct store_entry *but)
{
    static const char *const suffixes[] = {".ibd",       ".ibd.delta", ".ibd.meta", ".new",
                                           ".new.delta", ".new.meta",  ".ren",      ".del"};
    if (!is_ibd(name))
        return store_find(&backup->store, name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const struct store_entry *entry = backup_find_twin(backup, name, suffixes[i]);
        if (entry && entry != but)
            return true;
    }
    return false;
}
