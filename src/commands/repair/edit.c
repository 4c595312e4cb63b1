#include "commands/repair/edit.h"

#include <stdio.h>

static bool is_base(const struct round *round, const struct set *set)
{
    return set == &round->chain.members[0].set;
}

/* Where the draft keeps a set's file. */
static bool locate(const struct round *round, const struct set *set, const char *name,
                   const char *suffix, struct path *out, struct error *err)
{
    if (is_base(round, set))
        return path_format(out, err, "%s", name);
    return path_format(out, err, FIXES_FOLDER "/%s/%s%s", set_key(set).text, name, suffix);
}

static bool is_in_draft(const struct round *round, const char *path)
{
    const struct draft *draft = &round->repair->draft;
    struct path whole;
    struct error ignored;
    return path_join(&whole, draft->base, path, &ignored) && fs_exists(&draft->fs, whole.text);
}

bool edit_write(struct round *round, const struct set *set, const char *name, const void *bytes,
                size_t size, struct error *err)
{
    struct path path;
    return locate(round, set, name, ".fix", &path, err) &&
           draft_write(&round->repair->draft, path.text, bytes, size, err);
}

bool edit_copy(struct round *round, const struct set *set, const char *name, const struct set *from,
               const struct store_entry *entry, struct error *err)
{
    struct path path;
    struct source source = {0};
    bool ok = locate(round, set, name, ".fix", &path, err) &&
              store_check_entry(&from->store, entry, err) &&
              store_open_entry(&from->store, entry, &source, err) &&
              draft_copy(&round->repair->draft, path.text, &source, err);
    source_close(&source);
    return ok;
}

bool edit_set_aside(struct round *round, const struct set *set, const struct store_entry *entry,
                    struct error *err)
{
    struct draft *draft = &round->repair->draft;
    const char *packed = store_entry_packed_path(entry);
    struct path path;
    if (!locate(round, set, entry->path, ".fix", &path, err) ||
        !draft_set_aside(draft, path.text, err))
        return false;
    if (is_base(round, set))
        return !packed || draft_set_aside(draft, packed, err);
    return locate(round, set, entry->path, ".hide", &path, err) &&
           draft_write(draft, path.text, "", 0, err);
}

/* A file that is packed, or an incremental's, is changed in a copy. */
static bool make_editable(struct round *round, const struct set *set, const char *name,
                          struct path *path, struct error *err)
{
    const struct store_entry *entry = store_find(&set->store, name);
    return locate(round, set, name, ".fix", path, err) &&
           (!entry || draft_find(&round->repair->draft, path->text) ||
            is_in_draft(round, path->text) || edit_copy(round, set, name, set, entry, err));
}

bool edit_patch(struct round *round, const struct set *set, const char *name, uint64_t offset,
                const void *bytes, uint32_t size, struct error *err)
{
    struct path path;
    return make_editable(round, set, name, &path, err) &&
           draft_patch(&round->repair->draft, path.text, offset, bytes, size, err);
}

bool edit_extend(struct round *round, const struct set *set, const char *name, uint64_t size,
                 struct error *err)
{
    struct path path;
    return make_editable(round, set, name, &path, err) &&
           draft_extend(&round->repair->draft, path.text, size, err);
}

bool edit_drop_copy(struct round *round, const struct set *set, const struct copy *copy,
                    struct error *err)
{
    const struct store_entry *meta =
        copy->kind == COPY_DELTA ? store_find(&set->store, copy_stem(copy, ".meta").text) : NULL;
    return (!copy->entry || edit_set_aside(round, set, copy->entry, err)) &&
           (!meta || edit_set_aside(round, set, meta, err));
}

bool edit_was_made(const struct round *round, const struct set *set, const char *name)
{
    struct path fix;
    struct path hide;
    struct error ignored;
    if (is_base(round, set))
        return draft_find(&round->repair->draft, name);
    return locate(round, set, name, ".fix", &fix, &ignored) &&
           locate(round, set, name, ".hide", &hide, &ignored) &&
           (is_in_draft(round, fix.text) || is_in_draft(round, hide.text));
}

struct stem copy_stem(const struct copy *copy, const char *suffix)
{
    struct stem stem;
    const char *path = copy->path;
    int length = (int)(copy->kind == COPY_DELTA ? strrchr(path, '.') - path : (int)strlen(path));
    snprintf(stem.text, sizeof stem.text, "%.*s%s", length, path, suffix);
    return stem;
}

bool set_uses_name(const struct set *set, const char *name, const struct store_entry *but)
{
    static const char *const suffixes[] = {".ibd",       ".ibd.delta", ".ibd.meta", ".new",
                                           ".new.delta", ".new.meta",  ".ren",      ".del"};
    if (!ends_with(name, ".ibd"))
        return store_find(&set->store, name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const struct store_entry *entry =
            set_find_sibling(set, name, strlen(name) - strlen(".ibd"), suffixes[i]);
        if (entry && entry != but)
            return true;
    }
    return false;
}
