#include "check/checking.h"

#include <stdio.h>

#include "check/manifest.h"
#include "check/rows.h"
#include "check/stand_ins.h"
#include "support/path.h"

/* XtraBackup's own prepare changes pages that no later log fits, and any of them could be one. */
static bool base_has_own_changes(const struct view *view)
{
    const struct backup *base = view_base(view);
    return view->backup_count > 1 && base->producer.prepare_changes_pages &&
           !backup_is_unprepared(base) && base->start_lsn > base->checkpoints.last_lsn;
}

static void fill_point(const struct view *view, struct check_summary *checked)
{
    struct restore_point *point = &checked->point;
    restore_point_of_backup(view_last(view), point);
    point->lsn = view->backups[view->backup_count - 1].end_lsn;
    if (!*point->binlog_file && *checked->commit.binlog_file) {
        snprintf(point->binlog_file, sizeof point->binlog_file, "%s",
                 path_name(checked->commit.binlog_file));
        point->binlog_position = checked->commit.binlog_position;
    }
}

static void report_transactions(const struct checking *checking)
{
    size_t prepared = 0;
    size_t active = 0;
    vec_each (transaction, &checking->transactions.open) {
        prepared += transaction_is_xa(transaction);
        active += !transaction->prepared;
    }
    size_t committing = checking->transactions.open.count - prepared - active;
    if (active)
        report_add(checking->report, CODE_WILL_ROLL_BACK, NULL,
                   "%zu open transaction%s will be rolled back when a server starts", active,
                   active == 1 ? "" : "s");
    if (committing)
        report_add(checking->report, CODE_WILL_ROLL_BACK, NULL,
                   "%zu unfinished commit%s will be rolled back when a server starts, unless its "
                   "binlog has %s",
                   committing, committing == 1 ? "" : "s", committing == 1 ? "it" : "them");
    if (prepared)
        report_add(checking->report, CODE_XA_PREPARED, NULL, "%zu XA transaction%s prepared",
                   prepared, prepared == 1 ? " is" : "s are");
}

/* Turns a failure to read `what` into a finding, unless the machine is at fault. */
static bool report_unread(struct checking *checking, const char *what, const struct place *place,
                          const struct error *err)
{
    if (err->code == CODE_KEY_MISSING || err->code == CODE_PAGE_DAMAGED ||
        err->code == CODE_UNSUPPORTED)
        report_add(checking->report, CODE_NOT_CHECKED, NULL, "%s could not be read: %s", what,
                   err->text);
    else if (error_is_damage(err))
        report_failure(checking->report, place, err);
    return err->code == CODE_KEY_MISSING || error_is_damage(err);
}

static bool read_transactions(struct checking *checking, struct error *err)
{
    struct transactions *transactions = &checking->transactions;
    if (transactions_read(transactions, &checking->reader, err)) {
        checking->checked->commit = transactions->commit;
        report_transactions(checking);
        return true;
    }
    if (!transactions->fault.backup)
        transactions->fault.backup = view_last(checking->view)->name;
    return report_unread(checking, "the open transactions", &transactions->fault, err);
}

static bool read_dictionary(struct checking *checking, struct error *err)
{
    const struct view *view = checking->view;
    if (!view_has_dictionary(view)) {
        report_add(checking->report, CODE_NOT_CHECKED, NULL,
                   "the dictionary and the open transactions were not read, so a table whose "
                   "files are missing may go unnoticed: %s",
                   view_last(view)->store.kind == STORE_FILE ? "this is a single file"
                                                             : "they need the log to be replayed");
        return true;
    }
    if (!read_transactions(checking, err))
        return false;

    struct dictionary *dictionary = &checking->dictionary;
    checking->has_dictionary =
        dictionary_read(dictionary, &checking->reader, &checking->transactions, err);
    if (checking->has_dictionary)
        return leftovers_find(&checking->leftovers, dictionary, &checking->transactions,
                              &checking->reader, err);
    dictionary_free(dictionary);
    const struct space *home = view_last(view)->producer.has_sys_tables
                                   ? view->spaces.items
                                   : view_find_space(view, SPACE_DICTIONARY_8);
    struct place place =
        home ? view_place(view, home, NULL) : (struct place){.backup = view_last(view)->name};
    return report_unread(checking, "the dictionary, against which files and B-trees are checked,",
                         &place, err);
}

static bool is_own_file(const struct space *space)
{
    return space_is_table(space) && !space->format.shared && strchr(space->files[0].name, '/');
}

/* The shared tablespaces are vouched for by their pages' checksums, as they may be huge. */
static bool is_wanted_file(void *context, const char *path, const struct space *space)
{
    const struct check_options *options = ((const struct checking *)context)->options;
    if (space)
        return is_own_file(space) && options->wants(options->wanted_by, space->files[0].name);
    return strchr(path, '/') ? options->wants(options->wanted_by, path)
                             : file_role(path) == ROLE_CONTROL;
}

/* The passes over the pages are given a view that lacks the other tables. */
static bool check_wanted_pages(struct checking *checking, struct error *err)
{
    const struct view *whole = checking->view;
    const struct check_options *options = checking->options;
    struct view narrow = *whole;
    memset(&narrow.spaces, 0, sizeof narrow.spaces);
    bool ok = true;
    vec_each (space, &whole->spaces)
        if (ok && (!is_own_file(space) || options->wants(options->wanted_by, space->files[0].name)))
            ok = vec_push(&narrow.spaces, *space) || error_no_memory(err);

    view_reader_free(&checking->reader);
    checking->view = &narrow;
    checking->checked->spaces = narrow.spaces.count;
    ok = view_reader_init(&checking->reader, &narrow, err) && ok && check_deltas(checking, err) &&
         check_pages(checking, err);
    checking->view = checking->reader.view = whole;
    vec_free(&narrow.spaces);
    return ok;
}

/* The quick checks come first, so that the sink gets nothing of a chain that they refuse. */
static bool run_checks(struct checking *checking, struct error *err)
{
    if (!checking->marks)
        return error_no_memory(err);
    checking->reader.reports = true;
    if (!filter_read(&checking->filter, &view_last(checking->view)->info, err) ||
        !read_known_faults(checking, err) || !check_stand_ins(checking->view, err) ||
        !read_dictionary(checking, err))
        return false;
    check_copies(checking);
    if (!check_unsafe_replay(checking, err) || !check_tables(checking, err))
        return false;
    if (checking->options->wants)
        return check_wanted_pages(checking, err);
    return check_table_files(checking, err) && check_deltas(checking, err) &&
           row_check_begin(&checking->rows, checking, err) && check_pages(checking, err) &&
           (!checks_trees(checking) || check_trees(checking, err)) &&
           (!checking->rows || row_check_conclude(checking->rows, err));
}

bool check_view(const struct view *view, const struct check_options *options,
                struct check_summary *checked)
{
    struct checking checking = {
        .view = view,
        .report = view->report,
        .options = options,
        .checked = checked,
        .marks = calloc(view->spaces.count, sizeof *checking.marks),
        .full =
            options->full || (options->salvage && !options->wants) || base_has_own_changes(view),
    };
    checked->commit = (struct commit_position){0};
    checked->pages_checked = checked->pages_replayed = checked->rows_checked = 0;
    checked->rows_lacked_memory = false;
    checked->keeps_logs = view_last(view)->checkpoints.to_lsn > backup_end_lsn(view_last(view));
    checked->prepared = view_is_prepared(view);
    checked->backups = view->backup_count;
    checked->sealed = 0;
    for (size_t i = 0; i < view->backup_count; i++)
        checked->sealed += backup_is_sealed(view->backups[i].backup);
    checked->spaces = view->spaces.count;

    struct error err;
    struct manifest_check wanted = {!options->salvage, is_wanted_file, &checking};
    bool ok = view_reader_init(&checking.reader, view, &err) && run_checks(&checking, &err) &&
              check_manifests(view,
                              options->wants ? &wanted
                                             : &(struct manifest_check){.reads_all = checking.full},
                              &err);
    row_check_free(checking.rows);
    view_reader_free(&checking.reader);
    free(checking.marks);
    vec_free(&checking.suspects);
    filter_free(&checking.filter);
    vec_free(&checking.levels.all);
    if (options->transactions)
        *options->transactions = checking.transactions;
    else
        transactions_free(&checking.transactions);
    if (options->dictionary)
        *options->dictionary = checking.dictionary;
    else
        dictionary_free(&checking.dictionary);
    leftovers_free(&checking.leftovers);

    checked->full = checking.full;
    fill_point(view, checked);
    return ok || report_failure(view->report, NULL, &err);
}
