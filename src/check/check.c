#include "check/checking.h"

#include <stdio.h>

#include "support/path.h"

/* XtraBackup's own prepare changes pages that no later log fits, and any of them could be one. */
static bool base_has_own_changes(const struct view *view)
{
    const struct set *base = view_base(view);
    return view->set_count > 1 && base->dialect == DIALECT_MYSQL && !set_is_raw(base) &&
           base->start_lsn > base->checkpoints.last_lsn;
}

static void fill_point(const struct view *view, struct survey *survey)
{
    struct restore_point *point = &survey->point;
    restore_point_of_set(view_last(view), point);
    point->lsn = view->sets[view->set_count - 1].end_lsn;
    if (!*point->binlog_file && *survey->commit.binlog_file) {
        snprintf(point->binlog_file, sizeof point->binlog_file, "%s",
                 path_name(survey->commit.binlog_file));
        point->binlog_position = survey->commit.binlog_position;
    }
}

bool check_view(struct view *view, const struct check_options *options, struct survey *survey)
{
    struct checking checking = {
        .view = view,
        .report = view->report,
        .options = options,
        .survey = survey,
        .full = options->full || options->salvage || base_has_own_changes(view),
    };
    survey->commit = (struct commit_position){0};
    survey->pages_checked = survey->pages_replayed = 0;
    survey->full = checking.full;
    survey->prepared = view_is_prepared(view);
    survey->sets = view->set_count;
    survey->spaces = view->spaces.count;

    struct error err;
    bool ok = view_reader_init(&checking.reader, view, &err) && check_pages(&checking, &err);
    view_reader_free(&checking.reader);
    vec_free(&checking.suspects);

    fill_point(view, survey);
    survey->bytes_read = view->bytes_read;
    return ok || report_failure(view->report, NULL, &err);
}
