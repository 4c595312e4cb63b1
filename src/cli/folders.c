#include "cli/folders.h"

#include "commands/folder/donors.h"
#include "commands/folder/fallback.h"
#include "commands/folder/listing.h"
#include "support/printable.h"

struct choosing {
    const struct context *context;
    const struct verify_request *request;
    struct conclusion *result;
    struct wish wish;
    struct invocation chosen; /* the command line, as if it had named the backups */
};

static bool leaves_a_choice(const struct context *context, const struct invocation *invocation)
{
    vec_each (path, &invocation->paths)
        if (holds_backups(context, *path))
            return true;
    return given(invocation, OPTION_UNTIL);
}

static struct wish wish_of(const struct invocation *invocation, const struct chain_options *chain)
{
    const char *const *values = invocation->values;
    return (struct wish){
        .paths = invocation->paths.items,
        .count = invocation->paths.count,
        .chain = *chain,
        .excluded = values[OPTION_DATADIR] ? values[OPTION_DATADIR] : values[OPTION_OUTPUT],
        .until = values[OPTION_UNTIL],
        .tables = invocation->tables.items,
        .table_count = invocation->tables.count,
        .databases = invocation->databases.items,
        .database_count = invocation->databases.count,
        .ask_dictionary = listing_find,
    };
}

static void run_as_chosen(struct choosing *choosing, command_runner *run)
{
    struct conclusion *result = choosing->result;
    const struct invocation *invocation = result->invocation;
    const struct context *context = choosing->context;
    /* The user sees the choice before the long wait. */
    if (context->listener && report_has(&result->report, CODE_CHOSEN))
        context->listener->refused(context->listener, &result->report);
    result->invocation = &choosing->chosen;
    run(context, result);
    result->invocation = invocation;
}

static void run_with_donors(struct choosing *choosing, command_runner *run)
{
    const word_list named = choosing->chosen.donors;
    struct report *report = &choosing->result->report;
    struct wish chain = {choosing->chosen.paths.items, choosing->chosen.paths.count,
                         .chain = choosing->wish.chain};
    struct pick *picks = calloc(named.count + 1, sizeof *picks);
    path_list donors = {0};
    bool ok = picks != NULL;
    for (size_t i = 0; ok && i < named.count; i++)
        ok = holds_backups(choosing->context, named.items[i])
                 ? folder_find_donors(&picks[i], choosing->context, &chain, named.items[i], &donors,
                                      report)
                 : vec_push(&donors, named.items[i]);
    choosing->chosen.donors = (word_list){donors.items, donors.count, donors.capacity};
    if (ok)
        run_as_chosen(choosing, run);
    else if (!report_count(report, SEVERITY_ERROR))
        report_add(report, CODE_NO_MEMORY, NULL, "out of memory");
    for (size_t i = 0; picks && i < named.count; i++)
        pick_close(&picks[i]);
    free(picks);
    vec_free(&donors);
}

/* Which backup is used up is for the user to say. */
static bool may_use(const struct pick *pick, struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    bool moves = given(invocation, OPTION_MOVE);
    if (!moves && (invocation->command != COMMAND_APPLY || given(invocation, OPTION_OUTPUT)))
        return true;
    struct sentence chain = {0};
    vec_each (path, &pick->paths)
        say_shell_word(&chain, " ", *path);
    report_add(&result->report, CODE_USAGE, NULL, "%s the full backup, so name its chain%s:%s",
               moves ? "--move uses up" : "apply changes", moves ? "" : ", or add --output DIR",
               chain.text);
    return false;
}

/* The same command line, with another --until. */
static void suggest_fallback(struct conclusion *result)
{
    const char *backup = result->outcome.checked.fallback.backup;
    struct sentence *line = &result->fallback_command;
    bool has_options = true;
    say_shell_word(line, "", result->argv[0]);
    for (int i = 1; i <= result->argc; i++) {
        const char *word = i < result->argc ? result->argv[i] : NULL;
        if (has_options && (!word || same_text(word, "--"))) {
            struct sentence path = {0};
            /* A name without a slash could be taken for a date. */
            say(&path, "%s%s", strchr(backup, '/') ? "" : "./", backup);
            say_shell_word(line, " --until ", path.text);
            has_options = false;
        }
        if (has_options && same_text(word, "--until"))
            i++;
        else if (word && !(has_options && starts_with(word, "--until=")))
            say_shell_word(line, " ", word);
    }
    if (strlen(line->text) + 1 == sizeof line->text)
        *line->text = '\0'; /* it was cut */
}

static void run_on_pick(struct choosing *choosing, command_runner *run)
{
    struct conclusion *result = choosing->result;
    struct report *report = &result->report;
    struct pick pick;
    if (pick_chain(&pick, choosing->context, &choosing->wish, report) && may_use(&pick, result)) {
        result->chosen = json_array();
        vec_each (path, &pick.paths)
            json_array_append_new(result->chosen, printable_json(*path));
        choosing->chosen.paths = (word_list){pick.paths.items, pick.paths.count, 0};
        run_with_donors(choosing, run);
    }
    /* That a table is not there, or of a kind that cannot be read, is no damage. */
    if (pick.last && conclusion_exit_code(result) == EXIT_DAMAGED &&
        !report_has(report, CODE_NOT_EXTRACTED) && result->invocation->command != COMMAND_REPAIR) {
        folder_find_fallback(&pick, choosing->request, report, &result->outcome.checked);
        if (*result->outcome.checked.fallback.backup)
            suggest_fallback(result);
    }
    pick_close(&pick);
}

void verify_chain_or_folder(const struct context *context, const struct verify_request *request,
                            struct conclusion *result)
{
    const char *age = result->invocation->values[OPTION_MAX_AGE];
    struct check_summary *checked = &result->outcome.checked;
    uint64_t max_age = 0;
    struct error err;
    if (age && !age_parse(age, &max_age, &err)) {
        report_failure(&result->report, NULL, &err);
        return;
    }
    bool is_folder = leaves_a_choice(context, result->invocation);
    if (!is_folder) {
        /* What a glob names may yet turn out to be more than one chain. */
        struct verify_request named = *request;
        named.is_several = &is_folder;
        result->summary = command_verify(context, &named, &result->report, checked);
    }
    if (is_folder) {
        struct wish wish = wish_of(result->invocation, &request->chain);
        result->summary = command_survey(context, &wish, request, max_age, &result->report, checked,
                                         &result->survey);
    } else if (conclusion_reaches_point(result)) {
        check_age(checked->point.backup, checked->point.moment, max_age, &result->report);
        if (!conclusion_reaches_point(result)) {
            result->summary.if_damaged = TOO_OLD_TEXT;
            checked->fallback = checked->point;
        }
    }
}

void run_on_folders(const struct context *context, const struct verify_request *request,
                    command_runner *run, struct conclusion *result)
{
    const struct invocation *invocation = result->invocation;
    enum command command = invocation->command;
    struct choosing choosing = {context, request, result, wish_of(invocation, &request->chain),
                                .chosen = *invocation};
    /* The vendors' lines always name their backups, and two commands look at all that they find. */
    if (invocation->vendor || !command_takes(command, OPTION_UNTIL) || command == COMMAND_VERIFY ||
        command == COMMAND_INSPECT)
        run(context, result);
    else if (leaves_a_choice(context, invocation))
        run_on_pick(&choosing, run);
    else
        run_with_donors(&choosing, run);
}
