/* Backups that are folders or single files, and overlays. */
#include <sys/stat.h>
#include <unistd.h>

#include "store_support.h"

TestSuite(store, .fini = close_and_remove);

static void put(const char *path)
{
    disk_write_text(scratch_path("set/%s", path), path);
}

Test(store, lists_every_level_in_order_with_roles)
{
    const char *paths[] = {"shop/t.ibd",       "ibdata1",          "shop/t.frm",   "notes.txt",
                           ".xbprepare/x.ibd", "lost+found/y.ibd", "shop/in/z.ibd"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        put(paths[i]);

    must_open(scratch_path("set//"));

    cr_expect_eq(store.kind, STORE_FOLDER);
    cr_expect_str_eq(store.path, scratch_path("set"));
    cr_expect_str_eq(listing(), "ibdata1 notes.txt shop/in/z.ibd shop/t.frm shop/t.ibd");
    cr_expect_eq(entry("shop/in/z.ibd")->role, ROLE_STRAY);
    cr_expect_eq(entry("notes.txt")->role, ROLE_STRAY);
    cr_expect_eq(entry("shop/t.ibd")->role, ROLE_TABLESPACE);
    cr_expect(store_entry_is_plain(&store, entry("shop/t.ibd")));
    cr_expect_null(store_find(&store, "shop"));
    cr_expect_not(store.has_packed);
    expect_text("shop/t.ibd", "shop/t.ibd");
}

Test(store, sorts_many_names_by_their_bytes)
{
    enum { COUNT = 600 };
    for (unsigned i = 0; i < COUNT; i++)
        put(scratch_text("db%s/%s%u", i % 3 ? "" : "-2", i % 2 ? "t" : "\xc3\xa9", i));

    must_open(scratch_path("set"));

    cr_assert_eq(store.count, COUNT);
    for (size_t i = 1; i < COUNT; i++)
        cr_assert_lt(strcmp(store.entries[i - 1].path, store.entries[i].path), 0);
}

Test(store, tells_the_owner_and_bounds_a_whole_read)
{
    put("db/t.frm");
    cr_assert_eq(chmod(scratch_path("set/db/t.frm"), 0640), 0);
    must_open(scratch_path("set"));

    struct source source;
    cr_assert(store_open_entry(&store, entry("db/t.frm"), &source, &err));
    cr_expect_eq(source.owner.mode & 0777, 0640);
    source_close(&source);

    uint8_t *bytes;
    size_t size;
    cr_expect_not(store_read_entry(&store, entry("db/t.frm"), 7, &bytes, &size, &err));
    cr_expect_eq(err.code, CODE_LIMIT);
    cr_expect_null(bytes);
}

Test(store, refuses_links_that_stand_for_backup_files_or_databases)
{
    const char *names[] = {"db/t.ibd", "db/t.ibd.qp", "ib_logfile0", "shop"};
    put("db/u.ibd");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *link = scratch_path("set/%s", names[i]);
        cr_assert_eq(symlink(scratch_path("set/db"), link), 0);
        expect_refusal(scratch_path("set"), CODE_UNSAFE_PATH, names[i]);
        cr_assert_eq(unlink(link), 0);
    }
    cr_assert_eq(mkfifo(scratch_path("set/db/p.frm"), 0600), 0);
    expect_refusal(scratch_path("set"), CODE_UNSAFE_PATH, "p.frm is not a regular file");
}

Test(store, passes_over_other_links)
{
    put("db/u.ibd");
    cr_assert_eq(symlink("db", scratch_path("set/db.old")), 0);
    cr_assert_eq(symlink("db/u.ibd", scratch_path("set/latest")), 0);
    cr_assert_eq(symlink("u.ibd", scratch_path("set/db/u.bak")), 0);

    must_open(scratch_path("set"));

    cr_expect_str_eq(listing(), "db/u.ibd");
}

static int64_t deny_private(const struct fs *fs, const struct fs_call *call)
{
    (void)fs;
    if (call->op == FS_OPEN && ends_with(call->path, "/private"))
        return -EACCES;
    return fs_system()->call(fs_system(), call);
}

Test(store, refuses_a_folder_that_it_may_not_list)
{
    static const struct fs denying = {deny_private};
    put("private/notes.txt");
    scratch_context()->fs = &denying;
    expect_refusal(scratch_path("set"), CODE_PERMISSION, "private");
}

Test(store, notes_a_deeper_folder_that_it_may_not_list)
{
    static const struct fs denying = {deny_private};
    put("db/private/notes.txt");
    scratch_context()->fs = &denying;

    must_open(scratch_path("set"));

    size_t unlisted = 0;
    vec_each (extra, &store.extras)
        unlisted += extra->type == ENTRY_OTHER && same_text(extra->path, "db/private");
    cr_expect_eq(unlisted, 1);
}

Test(store, a_missing_path_is_not_a_backup)
{
    expect_refusal(scratch_path("nothing"), CODE_NOT_A_BACKUP, "does not exist");
}

Test(store, a_single_file_keeps_its_natural_role)
{
    const struct {
        const char *name;
        enum file_role role;
    } cases[] = {{"t.ibd", ROLE_TABLESPACE},
                 {"t.ibd.delta", ROLE_DELTA},
                 {"t.new", ROLE_NEW},
                 {"ib_logfile0", ROLE_CONTROL},
                 {"notes.txt", ROLE_STRAY}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put(cases[i].name);
        must_open(scratch_path("set/%s", cases[i].name));
        cr_expect_eq(store.kind, STORE_FILE);
        cr_expect_eq(entry(cases[i].name)->role, cases[i].role, "%s", cases[i].name);
        expect_text(cases[i].name, cases[i].name);
    }
}

Test(store, an_overlay_replaces_adds_and_hides)
{
    put("db/a.ibd.meta");
    put("db/b.ibd");
    put("db/c.ibd");
    disk_write_text(scratch_path("fixes/db/a.ibd.meta.fix"), "replaced");
    disk_write_text(scratch_path("fixes/backup-my.cnf.fix"), "added");
    disk_write_text(scratch_path("fixes/db/b.ibd.hide"), "");
    disk_write_text(scratch_path("fixes/db/c.ibd"), "ignored");
    must_open(scratch_path("set"));

    cr_assert(store_overlay(&store, scratch_path("absent"), &err));
    cr_expect_eq(store.count, 3);
    cr_assert(store_overlay(&store, scratch_path("fixes"), &err), "%s", err.text);

    cr_expect_str_eq(listing(), "backup-my.cnf db/a.ibd.meta db/c.ibd");
    expect_text("db/a.ibd.meta", "replaced");
    expect_text("backup-my.cnf", "added");
    expect_text("db/c.ibd", "db/c.ibd");
    cr_expect_eq(entry("backup-my.cnf")->role, ROLE_CONTROL);
    cr_expect_not(store_entry_is_plain(&store, entry("db/a.ibd.meta")));
    cr_expect_null(store_entry_packed_path(entry("db/a.ibd.meta")));
}

Test(store, an_overlay_may_not_hold_links)
{
    put("db/a.ibd");
    disk_write_text(scratch_path("fixes/other"), "");
    cr_assert_eq(symlink("other", scratch_path("fixes/ibdata1.fix")), 0);
    must_open(scratch_path("set"));

    cr_expect_not(store_overlay(&store, scratch_path("fixes"), &err));
    cr_expect_eq(err.code, CODE_UNSAFE_PATH);
}
