#include "prepare/prepare.h"

#include <stdio.h>

#include "prepare/target/copy_out.h"
#include "prepare/target/destination.h"
#include "prepare/target/in_place.h"

void outcome_free(struct outcome *outcome)
{
    vec_free(&outcome->other_folders);
    arena_free(&outcome->texts);
    plan_free(&outcome->plan);
}

static void name_destination(struct outcome *outcome, const char *folder)
{
    snprintf(outcome->destination, sizeof outcome->destination, "%s", folder);
}

void prepare_apply(const struct context *context, const struct prepare_request *request,
                   struct report *report, struct outcome *outcome)
{
    struct run run = {context, request, report, .outcome = outcome};
    struct layout layout;
    struct error err;
    name_destination(outcome, request->output ? request->output : request->paths[0]);
    if (!request->output) {
        apply_in_place(&run);
        return;
    }
    if (layout_for_backup(&layout, request->output, &err))
        copy_out(&run, &layout, NULL);
    else
        run_fail(&run, &err);
    layout_free(&layout);
}

/* Needs no room for a second copy: the base is prepared where it is, and then its files move. */
static bool is_of_moving(const struct fault *fault, const void *unused)
{
    (void)unused;
    return fault->is_error || fault->code == CODE_DATA_DIRECTORY ||
           fault->code == CODE_FILE_LEFT_OUT || fault->code == CODE_FILE_SKIPPED;
}

static void prepare_and_move(struct run *run, struct layout *layout)
{
    struct error err;
    struct move move = move_of(run, layout);
    bool is_known = !layout->server.is_guess;
    if (!move_resume(&move, &err) ||
        (!run->outcome->resumed && is_known && !destination_check_empty(layout, run, &err))) {
        run_fail(run, &err);
        return;
    }
    if (run->outcome->resumed)
        return;
    /* Such a folder may yet be refused, so the base must not change first. */
    if (is_known && destination_may_be_finished(layout, run)) {
        copy_out(run, layout, &move);
        return;
    }
    /* Both steps check the same result, so the second adds only what is its own. */
    struct report moving;
    struct outcome moved = {0};
    struct prepare_request alone = *run->request;
    alone.count = 1;
    alone.quick = true;
    report_init(&moving, run->report);
    if (apply_in_place(run)) {
        bool ok = copy_out(&(struct run){run->context, &alone, &moving, .outcome = &moved}, layout,
                           &move);
        report_merge(run->report, &moving, is_of_moving, NULL);
        name_destination(run->outcome, layout_folder(layout));
        memcpy(&run->outcome->other_folders, &moved.other_folders, sizeof moved.other_folders);
        run->outcome->texts = moved.texts;
        run->outcome->bytes_written += moved.bytes_written;
        if (ok || moved.change != CHANGE_NONE)
            run->outcome->change = moved.change;
        else if (run->outcome->change == CHANGE_DONE)
            run->outcome->change = CHANGE_UNFINISHED;
    }
    report_free(&moving);
}

void prepare_restore(const struct context *context, const struct restore_request *request,
                     struct report *report, struct outcome *outcome)
{
    struct run run = {context, &request->prepare, report, .outcome = outcome};
    struct layout layout;
    struct error err;
    if (!layout_for_server(&layout, context, request, report, &err)) {
        run_fail(&run, &err);
    } else {
        name_destination(outcome, layout_folder(&layout));
        if (request->move && !request->prepare.dry_run &&
            store_is_folder(context, request->prepare.paths[0]))
            prepare_and_move(&run, &layout);
        else
            copy_out(&run, &layout, NULL);
    }
    layout_free(&layout);
}
