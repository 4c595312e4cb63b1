#include "prepare/salvage.h"

#include <stdio.h>

#include "check/duplicates.h"
#include "findings/sql_name.h"
#include "prepare/mending.h"

struct loss {
    const char *table;
    enum code cause;
    const char *trigger_file; /* if only that is lost */
    enum mending mending;
    bool is_innodb;
};

struct judged_space {
    uint32_t id;
    enum mending mending;
};

struct losses {
    VEC(struct loss) all;
    VEC(struct judged_space) judged; /* by id; those that have errors */
    struct arena names;
};

static int compare_losses(const void *a, const void *b)
{
    int order = compare_texts(a, b);
    const struct loss *left = a, *right = b;
    order = order ? order : !right->trigger_file - !left->trigger_file;
    return order ? order : compare_u64(left->cause, right->cause);
}

bool salvage_leaves_out(const struct run *run, const struct space *space)
{
    return vec_search(&run->lost, &space->id, compare_ids);
}

static void mark_left_out(struct result *result, const char *table, const char *suffix)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s%s", table, suffix);
    const struct result_file *file = result_find(result, name);
    if (file)
        result->files.items[file - result->files.items].entry = NULL;
}

/* The .frm stays, so that DROP TABLE works, unless it cannot be read. Aria's recovery skips a table
 * that is not there. */
void salvage_prune(struct result *result, const struct report *report)
{
    static const char *const suffixes[] = {".MAI", ".MAD", ".MYI", ".MYD", ".CSM", ".CSV", ".ARZ"};
    fault_each (fault, report) {
        const struct place *place = &fault->place;
        if (fault->code == CODE_PAGE_UNREADABLE && place->file && !place->has_space)
            mark_left_out(result, place->file, "");
        if (fault->code == CODE_TABLE_LOST && !place->file)
            for (size_t i = 0; i < COUNT_OF(suffixes); i++)
                mark_left_out(result, place->table, suffixes[i]);
    }
    size_t kept = 0;
    vec_each (file, &result->files)
        if (file->entry || file->bytes)
            result->files.items[kept++] = *file;
    result->files.count = kept;
}

static const struct space *table_space_of(const struct run *run, const struct fault *fault)
{
    const struct space *space =
        fault->place.has_space ? view_find_space(&run->view, fault->place.space) : NULL;
    return space && space_is_table(space) ? space : NULL;
}

/* It needs the errors as they were found, so it comes before any is excused. */
static bool judge_spaces(const struct run *run, struct losses *losses, struct error *err)
{
    fault_each (fault, run->report)
        if (fault->is_error && table_space_of(run, fault) &&
            !vec_push(&losses->judged, (struct judged_space){.id = fault->place.space}))
            return error_no_memory(err);
    vec_sort_unique(&losses->judged, compare_ids);
    struct mender mender = {0};
    bool ok = true;
    vec_each (judged, &losses->judged)
        ok = ok && mender_judge(&mender, &run->view, run->report,
                                view_find_space(&run->view, judged->id), &judged->mending, err);
    mender_free(&mender);
    return ok;
}

static bool is_kept(enum mending mending)
{
    return mending == MEND_REBUILD || mending == MEND_TRUNCATE;
}

/* A space of which no page can be read is lost even if its fault was accepted. */
static bool gather_named(struct run *run, struct losses *losses)
{
    fault_each (fault, run->report) {
        const struct place *place = &fault->place;
        const struct space *space =
            place->has_space ? view_find_space(&run->view, place->space) : NULL;
        bool broken = space && space->state != SPACE_READABLE && fault->accepted;
        run->lossy |= fault->accepted || fault->is_error;
        if (!place->table || (!fault->is_error && !broken))
            continue;
        report_excuse(run->report, fault);
        const char *file = place->file ? place->file : "";
        const char *trigger_file = ends_with(file, ".TRG") || ends_with(file, ".TRN") ? file : NULL;
        const struct judged_space *judged =
            space ? vec_search(&losses->judged, &space->id, compare_ids) : NULL;
        struct loss loss = {arena_strdup(&losses->names, place->table), fault->code, trigger_file,
                            judged ? judged->mending : MEND_NOTHING, place->has_space};
        if (!loss.table || !vec_push(&losses->all, loss) ||
            (table_space_of(run, fault) && !is_kept(loss.mending) &&
             !vec_push(&run->lost, place->space)))
            return false;
    }
    vec_sort(&run->lost, compare_ids);
    return true;
}

/* One fault can be about two spaces that want one name, and then gives the id of only one. */
static bool gather_unnamed(struct run *run, struct losses *losses)
{
    size_t named = run->lost.count;
    vec_each (space, &run->view.spaces) {
        if (space->state == SPACE_READABLE ||
            (named && bsearch(&space->id, run->lost.items, named, sizeof space->id, compare_ids)))
            continue;
        const char *name = space->files[0].name;
        const char *table = arena_strndup(&losses->names, name, table_name_length(name));
        if (!table ||
            !vec_push(&losses->all,
                      (struct loss){table, CODE_SPACE_DUPLICATE, .is_innodb = true}) ||
            !vec_push(&run->lost, space->id))
            return false;
    }
    vec_sort(&run->lost, compare_ids);
    return true;
}

/* Purge may meet a bad page before the statement has run. Only MariaDB alters a table while purge
 * is off. */
static void report_kept(const struct run *run, const struct loss *loss)
{
    bool stops_purge = view_last(&run->view)->producer.has_mariadb_sql;
    const char *where = stops_purge
                            ? "start the server once with --innodb-force-recovery=2, and"
                            : "if the server stops at the damage, get the rows with xbprepare "
                              "extract --salvage, and drop the table; else";
    const char *cause = code_info(loss->cause)->text;
    struct place place = {.table = loss->table};
    struct sql_name table = sql_name_quoted(loss->table);
    struct sql_name partition = sql_partition_quoted(loss->table);
    if (loss->mending == MEND_TRUNCATE)
        report_add(run->report, CODE_TABLE_LOST, &place,
                   "this partition is damaged (%s), and the others are kept; xbprepare extract "
                   "--salvage gives what can be read of it; %s before any other use run: ALTER "
                   "TABLE %s TRUNCATE PARTITION %s;",
                   cause, where, table.text, partition.text);
    else
        report_add(run->report, CODE_INDEX_LOST, &place,
                   "%s (%s); %s before any other use run: ALTER TABLE %s %s%s;",
                   loss->cause == CODE_INDEX_MISMATCH
                       ? "all its rows can be read, but an index differs, and it may be the rows "
                         "that are stale"
                       : "all its rows can be read, but an index is damaged",
                   cause, where, table.text, *partition.text ? "REBUILD PARTITION " : "FORCE",
                   partition.text);
}

static const char *describe_loss(const struct loss *loss)
{
    if (loss->mending == MEND_BY_EXTRACT)
        return "it is left out, as a server could stop at its damaged index; but "
               "xbprepare extract gives all its rows from backups that still have its file";
    if (!is_partition(loss->table))
        return "it is lost";
    return loss->is_innodb ? "this partition is lost, and a server cannot mend the table; first "
                             "get the other partitions' rows with xbprepare extract --salvage"
                           : "this partition is lost, and the table does not open without it; "
                             "first copy the others' files";
}

static void report_loss(const struct run *run, const struct loss *loss)
{
    struct report *report = run->report;
    const char *where = view_last(&run->view)->producer.purge_needs_files
                            ? "MySQL 5.7's purge can crash on a missing file, so start it once "
                              "with --innodb-force-recovery=2 and"
                            : "on the server,";
    const char *cause = code_info(loss->cause)->text;
    struct place place = {.file = loss->trigger_file, .table = loss->table};
    if (is_kept(loss->mending))
        report_kept(run, loss);
    else if (loss->trigger_file)
        report_add(report, CODE_TABLE_LOST, &place,
                   "a trigger's file is lost (%s), but no row is; remove the .TRG and .TRN files "
                   "of the table's triggers, and create the triggers again",
                   cause);
    else if (starts_with(path_name(loss->table), "FTS_"))
        report_add(report, CODE_TABLE_LOST, &place,
                   "this part of a FULLTEXT index is lost (%s), but no row is; %s drop the "
                   "FULLTEXT indexes of its table and add them again",
                   cause, where);
    else if (!strchr(loss->table, '/'))
        report_add(report, CODE_TABLE_LOST, &place,
                   "this tablespace is lost (%s); %s drop its tables and create them again", cause,
                   where);
    else
        report_add(report, CODE_TABLE_LOST, &place, "%s (%s); %s run: DROP TABLE %s;",
                   describe_loss(loss), cause, where, sql_name_quoted(loss->table).text);
}

/* Two copies of one space cost no table if the view's is proven to be as good as the other. */
static bool pass_harmless_duplicates(struct run *run, struct error *err)
{
    fault_each (fault, run->report) {
        bool harmless = false;
        if (fault->code == CODE_SPACE_DUPLICATE && fault->is_error &&
            !duplicate_is_harmless(&run->view, fault, &harmless, err))
            return false;
        if (harmless)
            report_excuse(run->report, fault);
        run->lossy |= harmless;
    }
    return true;
}

bool salvage_tables(struct run *run, struct error *err)
{
    if (report_refuses(run->report, run->request->salvage))
        return true;
    struct losses losses = {0};
    bool ok =
        pass_harmless_duplicates(run, err) && judge_spaces(run, &losses, err) &&
        ((gather_named(run, &losses) && gather_unnamed(run, &losses)) || error_no_memory(err));
    vec_sort(&losses.all, compare_losses);
    for (size_t i = 0; ok && i < losses.all.count; i++)
        if (i == 0 || compare_texts(&losses.all.items[i - 1], &losses.all.items[i]) != 0)
            report_loss(run, &losses.all.items[i]);
    vec_free(&losses.all);
    vec_free(&losses.judged);
    arena_free(&losses.names);
    return ok;
}
