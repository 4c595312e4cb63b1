#include "cli/args/invocation.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/args/suggest.h"
#include "cli/args/vendor_flags.h"
#include "cli/args/vendor_line.h"
#include "meta/text.h"
#include "support/bytes.h"
#include "support/path.h"

enum { NAME_SIZE = 64 };
#define MEMORY_MIN (UINT64_C(1) << 20)

struct parser {
    struct invocation *invocation;
    const char *const *words;
    size_t count;
    size_t next;
};

/* A word like --name or --name=value. A value may be a secret, so only `name` is ever shown. */
struct flag {
    char name[NAME_SIZE];
    const char *value; /* NULL if there is no "=" */
};

static struct flag split_flag(const char *word)
{
    struct flag flag = {0};
    size_t length = strcspn(word + 2, "=");
    snprintf(flag.name, sizeof flag.name, "%.*s", (int)(length < NAME_SIZE ? length : NAME_SIZE),
             word + 2);
    /* As with the server's options, "_" is "-". */
    for (char *at = flag.name; (at = strchr(at, '_'));)
        *at = '-';
    flag.value = word[2 + length] ? word + 2 + length + 1 : NULL;
    return flag;
}

static enum option find_option(const char *name)
{
    enum option option = 0;
    while (option < OPTION_COUNT && !same_text(option_info(option)->name, name))
        option++;
    return option;
}

static enum command find_command(const char *name)
{
    enum command command = 0;
    while (command < COMMAND_NONE && !same_text(command_info(command)->name, name))
        command++;
    return command;
}

static bool refuse_command(const char *word, struct error *err)
{
    static const char *const synonyms[][2] = {
        {"prepare", "apply"}, {"check", "verify"}, {"copy-back", "restore"}, {"info", "inspect"},
        {"fix", "repair"},    {"dump", "extract"}, {"export", "extract"},
    };
    struct suggestion suggestion = {.typed = word};
    for (enum command command = 0; command < COMMAND_VENDOR; command++)
        suggestion_offer(&suggestion, command_info(command)->name);
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (same_text(word, synonyms[i][0]))
            suggestion.best = synonyms[i][1];
    if (suggestion.best)
        return error_set(err, CODE_USAGE, "there is no command \"%s\"; did you mean %s?", word,
                         suggestion.best);
    return error_set(err, CODE_USAGE, "there is no command \"%s\"", word);
}

bool invocation_refuse_option(enum command command, const char *name, struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    for (enum option option = 0; option < OPTION_COUNT; option++)
        if (command == COMMAND_NONE || command_takes(command, option))
            suggestion_offer(&suggestion, option_info(option)->name);
    if (suggestion.best)
        return error_set(err, CODE_USAGE, "there is no option --%s; did you mean --%s?", name,
                         suggestion.best);
    return error_set(err, CODE_USAGE, "there is no option --%s", name);
}

/* CODE, or CODE:DB.TABLE. */
static bool accept_code(struct invocation *invocation, const char *value, struct error *err)
{
    char text[NAME_SIZE];
    const char *table = strchr(value, ':');
    snprintf(text, sizeof text, "%.*s", (int)min_u64(strcspn(value, ":"), NAME_SIZE), value);
    enum code code;
    if (code_parse(text, &code)) {
        if (!code_can_be_accepted(code))
            return error_set(err, CODE_USAGE, "--accept %s: %s", text,
                             code_info(code)->kind == KIND_ADVICE
                                 ? "that is no error, so it stops nothing"
                                 : "there is no way to go on after that error");
        if (table && !table[1])
            return error_set(err, CODE_USAGE, "--accept %s: a table is missing, as in %s:DB.TABLE",
                             value, text);
        invocation->accepted[code] |= !table;
        return !table ||
               vec_push(&invocation->accepted_tables,
                        (struct acceptance){table + 1, code, ANY_SPACE}) ||
               error_no_memory(err);
    }
    struct suggestion suggestion = {.typed = text};
    for (code = 0; code < CODE_COUNT; code++)
        if (code_can_be_accepted(code))
            suggestion_offer(&suggestion, code_info(code)->text);
    if (suggestion.best)
        return error_set(err, CODE_USAGE,
                         "--accept: no finding has the code \"%s\"; did you mean %s?", text,
                         suggestion.best);
    return error_set(err, CODE_USAGE, "--accept: no finding has the code \"%s\"", text);
}

/* A following word that looks like an option is not taken: the value was forgotten. */
static bool take_value(struct parser *parser, struct flag *flag, struct error *err)
{
    if (!flag->value && parser->next < parser->count &&
        !starts_with(parser->words[parser->next], "--"))
        flag->value = parser->words[parser->next++];
    return flag->value || error_set(err, CODE_USAGE, "--%s needs a value", flag->name);
}

bool invocation_set(struct invocation *invocation, enum option option, const char *value,
                    struct error *err)
{
    const struct option_info *info = option_info(option);
    const char *earlier = invocation->values[option];
    /* An unset shell variable must not turn "--output=$DIR" into a run in place. */
    if (info->value != VALUE_NONE && !*value)
        return error_set(err, CODE_USAGE, "--%s has an empty value", info->name);
    bool repeats =
        info->repeats && !(option == OPTION_TABLE && invocation->command == COMMAND_INSPECT);
    if (earlier && !repeats && !same_text(earlier, value) && !invocation->vendor)
        return error_set(err, CODE_USAGE, "--%s is given twice", info->name);
    invocation->values[option] = value;
    if (option == OPTION_DONOR)
        return vec_push(&invocation->donors, value) || error_no_memory(err);
    if (option == OPTION_TABLE)
        return vec_push(&invocation->tables, value) || error_no_memory(err);
    if (option == OPTION_DATABASE)
        return vec_push(&invocation->databases, value) || error_no_memory(err);
    if (option == OPTION_ALLOW_DIR)
        return vec_push(&invocation->allowed_folders, value) || error_no_memory(err);
    return option != OPTION_ACCEPT || accept_code(invocation, value, err);
}

static bool parse_flag(struct parser *parser, const char *word, struct error *err)
{
    struct invocation *invocation = parser->invocation;
    struct flag flag = split_flag(word);
    enum option option = find_option(flag.name);
    if (option == OPTION_COUNT) {
        const char *refusal = vendor_flag_find(flag.name, false).refusal;
        return refusal ? error_set(err, CODE_USAGE, "--%s is not supported: %s", flag.name, refusal)
                       : invocation_refuse_option(invocation->command, flag.name, err);
    }
    if (option_info(option)->value != VALUE_NONE)
        return take_value(parser, &flag, err) &&
               invocation_set(invocation, option, flag.value, err);
    if (flag.value)
        return error_set(err, CODE_USAGE, "--%s takes no value", flag.name);
    return invocation_set(invocation, option, "", err);
}

static bool parse_operand(struct invocation *invocation, const char *word, struct error *err)
{
    if (invocation->command != COMMAND_NONE) {
        if (!*word)
            return error_set(err, CODE_USAGE, "a path is empty");
        return vec_push(&invocation->paths, word) || error_no_memory(err);
    }
    if (same_text(word, "help"))
        return invocation_set(invocation, OPTION_HELP, "", err);
    enum command command = find_command(word);
    if (command == COMMAND_NONE || (command == COMMAND_VENDOR && !given(invocation, OPTION_HELP)))
        return refuse_command(word, err);
    invocation->command = command;
    return true;
}

static bool parse_words(struct parser *parser, struct error *err)
{
    struct invocation *invocation = parser->invocation;
    bool ok = true;
    bool only_operands = false;
    while (ok && parser->next < parser->count) {
        const char *word = parser->words[parser->next++];
        if (only_operands || word[0] != '-' || !word[1])
            ok = parse_operand(invocation, word, err);
        else if (same_text(word, "--"))
            only_operands = true;
        else if (word[1] == '-')
            ok = parse_flag(parser, word, err);
        else if (same_text(word, "-h"))
            ok = invocation_set(invocation, OPTION_HELP, "", err);
        else
            ok = error_set(err, CODE_USAGE, "there is no option -%c; options begin with --",
                           word[1]);
    }
    return ok;
}

/* What must be known even if parsing stops early. */
static void look_ahead(const struct parser *parser)
{
    struct invocation *invocation = parser->invocation;
    bool may_be_vendor = parser->count && find_command(parser->words[0]) == COMMAND_NONE;
    for (size_t i = 0; i < parser->count && !same_text(parser->words[i], "--"); i++) {
        if (!starts_with(parser->words[i], "--"))
            continue;
        enum option option = find_option(split_flag(parser->words[i]).name);
        if (option == OPTION_JSON)
            invocation->values[option] = "";
        invocation->vendor |= may_be_vendor && vendor_line_is_marked_by(parser->words[i]);
    }
    invocation->command = invocation->vendor ? COMMAND_VENDOR : COMMAND_NONE;
}

bool invocation_check_options(const struct invocation *invocation, struct error *err)
{
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (!given(invocation, option) || command_takes(invocation->command, option))
            continue;
        enum command owner = 0;
        while (!command_takes(owner, option))
            owner++;
        if (owner == COMMAND_VENDOR)
            return error_set(err, CODE_USAGE,
                             "--%s belongs to mariadb-backup's command lines, which have no "
                             "command word; %s takes %s",
                             option_info(option)->name, command_info(invocation->command)->name,
                             command_info(invocation->command)->operands);
        return error_set(err, CODE_USAGE, "--%s is an option of xbprepare %s",
                         option_info(option)->name, command_info(owner)->name);
    }
    return true;
}

static bool parse_number(const struct invocation *invocation, enum option option, uint32_t lowest,
                         uint32_t *out, struct error *err)
{
    const char *text = invocation->values[option];
    if (!text)
        return true;
    uint64_t number;
    if (!text_to_u64(text, &number) || number < lowest || number > UINT32_MAX)
        return error_set(err, CODE_USAGE, "--%s needs a number from %" PRIu32 " up, not \"%s\"",
                         option_info(option)->name, lowest, text);
    *out = (uint32_t)number;
    return true;
}

static bool parse_memory(const char *text, uint64_t *out, struct error *err)
{
    if (text && (!text_to_size(text, out) || *out < MEMORY_MIN))
        return error_set(err, CODE_USAGE, "--use-memory needs a size of 1M or more, not \"%s\"",
                         text);
    return true;
}

static bool check_apart(const struct invocation *invocation, struct error *err)
{
    static const enum option pairs[][2] = {
        {OPTION_TABLE, OPTION_SPACE},   {OPTION_QUICK, OPTION_VERIFY},
        {OPTION_QUICK, OPTION_SALVAGE}, {OPTION_OUTPUT, OPTION_KEEP_DISPLACED},
        {OPTION_UNDO, OPTION_DONOR},    {OPTION_TABLE, OPTION_DATABASE},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (given(invocation, pairs[i][0]) && given(invocation, pairs[i][1]))
            return error_set(err, CODE_USAGE, "--%s and --%s do not go together",
                             option_info(pairs[i][0])->name, option_info(pairs[i][1])->name);
    return true;
}

static bool check_paths(struct invocation *invocation, struct error *err)
{
    if (!invocation->paths.count && invocation->command == COMMAND_VERIFY)
        return vec_push(&invocation->paths, ".") || error_no_memory(err);
    if (!invocation->paths.count)
        return error_set(err, CODE_USAGE, "name the backups: xbprepare %s %s",
                         command_info(invocation->command)->name,
                         command_info(invocation->command)->operands);
    if (invocation->command == COMMAND_SEAL && invocation->paths.count > 1)
        return error_set(err, CODE_USAGE, "seal takes one backup; name its parent with --parent");
    size_t streams =
        given(invocation, OPTION_PARENT) && same_text(invocation->values[OPTION_PARENT], "-");
    vec_each (path, &invocation->paths)
        streams += same_text(*path, "-");
    vec_each (path, &invocation->donors)
        streams += same_text(*path, "-");
    if (streams > 1)
        return error_set(err, CODE_USAGE, "only one backup can come from standard input");
    if (invocation->command == COMMAND_RESTORE && !invocation->vendor &&
        !given(invocation, OPTION_DATADIR) && !given(invocation, OPTION_DEFAULTS_FILE))
        return error_set(err, CODE_USAGE,
                         "say where to restore, with --datadir or --defaults-file");
    return true;
}

/* A vendor's line has read its own by now. */
static bool read_option_file(struct invocation *invocation, const struct fs *fs,
                             struct report *report, struct error *err)
{
    const char *path = invocation->values[OPTION_DEFAULTS_FILE];
    if (path && !invocation->vendor && !settings_read(&invocation->settings, fs, path, report, err))
        return false;
    invocation->settings.extra_group = invocation->values[OPTION_DEFAULTS_GROUP];
    settings_find_keys(&invocation->settings, &invocation->server_keys);
    return true;
}

bool invocation_parse(struct invocation *invocation, int argc, const char *const *argv,
                      const struct fs *fs, struct report *report, struct error *err)
{
    *invocation = (struct invocation){0};
    struct parser parser = {invocation, argv + 1, argc > 1 ? (size_t)argc - 1 : 0, 0};
    look_ahead(&parser);
    if (invocation->vendor
            ? !vendor_line_parse(invocation, parser.words, parser.count, fs, report, err)
            : !parse_words(&parser, err))
        return false;
    if (given(invocation, OPTION_HELP) || given(invocation, OPTION_VERSION))
        return true;
    if (invocation->command == COMMAND_NONE)
        return error_set(
            err, CODE_USAGE,
            "name a command: apply, verify, restore, extract, inspect, repair or seal");
    return (invocation->vendor || invocation_check_options(invocation, err)) &&
           parse_number(invocation, OPTION_THREADS, 1, &invocation->threads, err) &&
           parse_number(invocation, OPTION_SPACE, 0, &invocation->space, err) &&
           parse_number(invocation, OPTION_PAGE, 0, &invocation->page, err) &&
           parse_memory(invocation->values[OPTION_USE_MEMORY], &invocation->memory, err) &&
           check_apart(invocation, err) && check_paths(invocation, err) &&
           read_option_file(invocation, fs, report, err);
}

void invocation_free(struct invocation *invocation)
{
    settings_free(&invocation->settings);
    vec_free(&invocation->paths);
    vec_free(&invocation->donors);
    vec_free(&invocation->tables);
    vec_free(&invocation->databases);
    vec_free(&invocation->accepted_tables);
    vec_free(&invocation->allowed_folders);
}
