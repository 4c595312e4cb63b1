#include "commands/commands.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "prepare/export/export.h"
#include "prepare/target/copy_out.h"
#include "prepare/target/in_place.h"
#include "support/units.h"

void say(struct sentence *sentence, const char *format, ...)
{
    size_t length = strlen(sentence->text);
    va_list args;
    va_start(args, format);
    vsnprintf(sentence->text + length, sizeof sentence->text - length, format, args);
    va_end(args);
}

void say_shell_word(struct sentence *sentence, const char *prefix, const char *word)
{
    bool plain = *word && *word != '#';
    for (const char *at = word; *at; at++)
        plain &= isalnum((unsigned char)*at) || strchr("._-#/=", *at);
    say(sentence, "%s%s", prefix, plain ? "" : "'");
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            say(sentence, "'\\''");
        else
            say(sentence, "%c", *at);
    }
    say(sentence, "%s", plain ? "" : "'");
}

void say_point(struct sentence *sentence, const struct restore_point *point)
{
    if (*point->time)
        say(sentence, " as of %s", point->time);
    else if (point->lsn)
        say(sentence, " as of LSN %" PRIu64, point->lsn);
}

void say_depth(struct sentence *sentence, const struct check_summary *checked,
               const struct report *report)
{
    if (checked->lacked_keys)
        say(sentence, ", but only a run with the keys can tell that it restores");
    else if (!checked->full)
        say(sentence, ", as far as a quick check can tell");
    else if (report_has(report, CODE_NOT_CHECKED))
        say(sentence, ", as far as it could be checked");
}

static struct summary summarize_writing(const struct run *run, const char *done, const char *would)
{
    const struct outcome *outcome = run->outcome;
    struct summary summary = {.dry_run = run->request->dry_run};
    const char *verb = summary.dry_run ? would : done;
    if (outcome->change == CHANGE_UNFINISHED)
        verb = "Would finish the interrupted run on";
    say(&summary.if_good, "%s %s", verb, outcome->destination);
    say_point(&summary.if_good, &outcome->checked.point);
    return summary;
}

static void name_destination(struct outcome *outcome, const char *folder)
{
    snprintf(outcome->destination, sizeof outcome->destination, "%s", folder);
}

struct summary command_apply(const struct context *context, const struct prepare_request *request,
                             struct report *report, struct outcome *outcome)
{
    struct run run = {context, request, report, .outcome = outcome};
    struct layout layout = {0};
    struct error err;
    name_destination(outcome, request->output ? request->output : request->paths[0]);
    size_t exported = 0;
    bool exports = false;
    if (!request->output)
        exports = apply_in_place(&run) && request->exports && export_base(&run, &exported);
    else if (layout_for_backup(&layout, request->output, &err))
        copy_out(&run, &layout, NULL);
    else
        run_fail(&run, &err);
    layout_free(&layout);

    struct summary summary = summarize_writing(&run, "Prepared", "Would prepare");
    summary.copied_all = request->output && !request->dry_run;
    if (!request->output && outcome->change == CHANGE_NONE && !outcome->plan.steps.count) {
        *summary.if_good.text = '\0';
        say(&summary.if_good, "Nothing to do: %s is already prepared", outcome->destination);
        say_point(&summary.if_good, &outcome->checked.point);
    }
    if (exports) {
        say(&summary.if_good, ", and exported %s", phrase_counted(exported, "tablespace").text);
        summary.if_damaged = "Prepared, but not every table is exported";
    }
    return summary;
}

/* Needs no room for a second copy: the base is prepared where it is, and then its files move. */
static bool is_of_moving(const struct fault *fault, const void *unused)
{
    (void)unused;
    return fault->is_error || fault->code == CODE_DATA_DIRECTORY ||
           fault->code == CODE_OWNER_NOT_SET || fault->code == CODE_FILE_LEFT_OUT ||
           fault->code == CODE_FILE_SKIPPED;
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

struct summary command_restore(const struct context *context, const struct restore_request *request,
                               struct report *report, struct outcome *outcome)
{
    struct run run = {context, &request->prepare, report, .outcome = outcome};
    struct layout layout;
    struct error err;
    if (!layout_for_server(&layout, context, request, &err)) {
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

    struct summary summary = summarize_writing(&run, "Restored into", "Would restore into");
    summary.copied_all = !request->prepare.dry_run && !request->move;
    return summary;
}

struct summary command_verify(const struct context *context, const struct verify_request *request,
                              struct report *report, struct check_summary *checked)
{
    struct summary summary = {.only_reads = true};
    struct file lock = {0};
    struct error err;
    /* An apply that runs meanwhile would make a good chain look damaged. */
    if (lock_base(context->fs, request->paths[0], false, &lock, &err))
        verify_chain(context, request, report, checked);
    else
        report_failure(report, &(struct place){.backup = request->paths[0]}, &err);
    file_close(&lock);

    say(&summary.if_good, checked->lacked_keys ? "No fault found" : "Restorable");
    say_point(&summary.if_good, &checked->point);
    say_depth(&summary.if_good, checked, report);
    return summary;
}
