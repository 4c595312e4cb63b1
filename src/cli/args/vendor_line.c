#include "cli/args/vendor_line.h"

#include <strings.h>

#include "cli/args/vendor_flags.h"
#include "support/path.h"

#define DEFAULT_TARGET "xtrabackup_backupfiles"

struct line {
    struct invocation *invocation;
    const struct fs *fs;
    struct report *report;
    const char *const *words;
    size_t count;
    size_t next;
    bool in_server_words;     /* after --mysqld-args */
    bool named[OPTION_COUNT]; /* on the line, be it only to switch it off */
    const char *doubtful;     /* a word that was passed over as a value, but may be the backup */
    struct settings settings; /* of the line; they come after those of the files */
};

bool vendor_line_is_marked_by(const char *word)
{
    if (!starts_with(word, "--"))
        return false;
    struct vendor_flag flag = vendor_flag_find(word + 2, true);
    return flag.use == FLAG_OPTION &&
           (option_info(flag.option)->action || flag.option == OPTION_TARGET_DIR);
}

/* One flag */

static bool says(const char *value, const char *digit, const char *word, const char *other_word)
{
    return value && (same_text(value, digit) || strcasecmp(value, word) == 0 ||
                     strcasecmp(value, other_word) == 0);
}

static bool is_switched_off(const struct vendor_flag *flag)
{
    return flag->is_off != (!flag->needs_value && says(flag->value, "0", "off", "false"));
}

static bool set_option(struct invocation *invocation, const struct vendor_flag *flag,
                       struct error *err)
{
    if (is_switched_off(flag)) {
        invocation->values[flag->option] = NULL;
        return true;
    }
    if (flag->needs_value && !(flag->value && *flag->value))
        return error_set(err, CODE_USAGE, "--%s %s", flag->name,
                         flag->value ? "has an empty value" : "needs a value");
    if (!flag->needs_value && flag->value && !says(flag->value, "1", "on", "true"))
        return error_set(err, CODE_USAGE, "--%s takes no value but ON or OFF", flag->name);
    return invocation_set(invocation, flag->option, flag->needs_value ? flag->value : "", err);
}

static bool refuse(const struct vendor_flag *flag, struct error *err)
{
    return is_switched_off(flag) ||
           error_set(err, CODE_USAGE, "--%s is not supported: %s", flag->name, flag->refusal);
}

/* A following word that looks like a flag is not taken: the value was forgotten. */
static const char *take_word(struct line *line)
{
    return line->next < line->count && !starts_with(line->words[line->next], "--")
               ? line->words[line->next++]
               : NULL;
}

static bool take_flag(struct line *line, struct vendor_flag flag, struct error *err)
{
    bool lacks_value = flag.needs_value && !flag.value && !flag.is_off;
    /* Versions differ: some take the word after --password, and others ask for one. */
    if (lacks_value && flag.use == FLAG_NO_EFFECT)
        line->doubtful = take_word(line);
    else if (lacks_value && !(flag.value = take_word(line)))
        return error_set(err, CODE_USAGE, "--%s needs a value", flag.name);

    switch (flag.use) {
    case FLAG_OPTION:
    case FLAG_ALIAS:
        line->named[flag.option] = true;
        return set_option(line->invocation, &flag, err);
    case FLAG_SETTING:
        return settings_add(&line->settings, NULL, flag.name, flag.value, err);
    case FLAG_REST:
        line->in_server_words = true;
        return true;
    case FLAG_REFUSED:
        return refuse(&flag, err);
    case FLAG_UNKNOWN:
        return flag.is_loose || invocation_refuse_option(COMMAND_VENDOR, flag.name, err);
    case FLAG_NO_EFFECT:
        break;
    }
    return true;
}

/* -u root, or -uroot. */
static bool take_letter(struct line *line, const char *word, struct error *err)
{
    const char *name = vendor_flag_of_letter(word[1]);
    if (!name)
        return error_set(err, CODE_USAGE, "there is no option -%c", word[1]);
    if (same_text(word, "-h") && (line->next == line->count || *line->words[line->next] == '-'))
        name = "help";
    struct vendor_flag flag = vendor_flag_find(name, false);
    flag.value = word[2] ? word + 2 : NULL;
    return take_flag(line, flag, err);
}

/* Galera passes on all that the server was started with. Its keys are only a second choice, as if
 * they were in its option file. */
static bool take_server_word(struct line *line, const char *word, struct error *err)
{
    if (!starts_with(word, "--"))
        return true;
    struct vendor_flag flag = vendor_flag_find(word + 2, false);
    if (flag.use == FLAG_REFUSED ||
        (flag.use == FLAG_OPTION && command_takes(COMMAND_VENDOR, flag.option)))
        return take_flag(line, flag, err);
    const char *value = flag.value || !flag.needs_value ? flag.value : take_word(line);
    return settings_add(&line->settings, NULL, flag.name, value, err);
}

static bool take_words(struct line *line, struct error *err)
{
    bool ok = true;
    bool only_paths = false;
    while (ok && line->next < line->count) {
        const char *word = line->words[line->next++];
        if (line->in_server_words)
            ok = take_server_word(line, word, err);
        else if (!*word)
            ok = error_set(err, CODE_USAGE, "a path is empty");
        else if (only_paths || word[0] != '-' || !word[1])
            ok = vec_push(&line->invocation->paths, word) || error_no_memory(err);
        else if (same_text(word, "--"))
            only_paths = true;
        else if (word[1] == '-')
            ok = take_flag(line, vendor_flag_find(word + 2, true), err);
        else
            ok = take_letter(line, word, err);
    }
    return ok;
}

/* Option files */

static bool prepares(const struct invocation *invocation)
{
    return given(invocation, OPTION_PREPARE) || given(invocation, OPTION_APPLY_LOG);
}

static bool restores(const struct invocation *invocation)
{
    return given(invocation, OPTION_COPY_BACK) || given(invocation, OPTION_MOVE_BACK);
}

static bool unpacks(const struct invocation *invocation)
{
    return given(invocation, OPTION_DECOMPRESS) || given(invocation, OPTION_DECRYPT);
}

/* Only a restore must stop, as it could put files where the server does not look. */
static bool read_named_file(struct line *line, const char *path, struct error *err)
{
    if (!path || settings_read(&line->invocation->settings, line->fs, path, line->report, err))
        return true;
    if (restores(line->invocation))
        return false;
    report_add(line->report, CODE_OPTION_IGNORED, NULL, "%s", err->text);
    return true;
}

static bool read_standard_file(struct line *line, const char *folder, const char *name,
                               struct error *err)
{
    struct path path;
    struct path real;
    struct error absent;
    return !folder || !*folder || !path_join(&path, folder, name, &absent) ||
           !fs_resolve(line->fs, path.text, real.text, &absent) ||
           read_named_file(line, path.text, err);
}

/* The files that the vendors read, in their order. */
static bool read_files(struct line *line, struct error *err)
{
    struct invocation *invocation = line->invocation;
    const char *const *values = invocation->values;
    const char *suffix = values[OPTION_DEFAULTS_GROUP_SUFFIX];
    const char *extra = values[OPTION_DEFAULTS_EXTRA_FILE];
    const char *server_home = getenv("MARIADB_HOME");
    invocation->settings.group_suffix = suffix ? suffix : getenv("MYSQL_GROUP_SUFFIX");
    if (values[OPTION_DEFAULTS_FILE] || values[OPTION_NO_DEFAULTS])
        return read_named_file(line, values[OPTION_DEFAULTS_FILE], err);
    /* Their prepare reads the backup's own file in place of the standard ones. */
    if (prepares(invocation) && (values[OPTION_TARGET_DIR] || invocation->paths.count))
        return read_named_file(line, extra, err);
    return read_standard_file(line, "/etc", "my.cnf", err) &&
           read_standard_file(line, "/etc/mysql", "my.cnf", err) &&
           read_standard_file(line, server_home ? server_home : getenv("MYSQL_HOME"), "my.cnf",
                              err) &&
           read_named_file(line, extra, err) &&
           read_standard_file(line, getenv("HOME"), ".my.cnf", err);
}

/* The same group serves the program that takes the backups, so it cannot say what to do. It may
 * have flags of any version, too. */
static bool counts_in_file(const struct line *line, const struct vendor_flag *flag)
{
    if (flag->use != FLAG_OPTION || line->named[flag->option] ||
        !command_takes(COMMAND_VENDOR, flag->option) ||
        (flag->needs_value && !(flag->value && *flag->value)))
        return false;
    switch (flag->option) {
    case OPTION_TARGET_DIR:
        return !line->invocation->paths.count;
    case OPTION_INCREMENTAL_DIR:
        return prepares(line->invocation);
    case OPTION_ENCRYPT_KEY:
        return unpacks(line->invocation);
    case OPTION_DATADIR: /* chosen with the server's other folders */
    case OPTION_HELP:
    case OPTION_VERSION:
        return false;
    default:
        return !option_info(flag->option)->action;
    }
}

static bool take_settings(struct line *line, struct error *err)
{
    struct settings *settings = &line->invocation->settings;
    vec_each (setting, &settings->all) {
        if (!setting_is_for_tool(setting))
            continue;
        struct vendor_flag flag = vendor_flag_find(setting->name, false);
        flag.value = setting->value;
        if (counts_in_file(line, &flag) && !set_option(line->invocation, &flag, err))
            return error_wrap(err, "the option files' group [%s]", setting->group);
    }
    vec_each (setting, &line->settings.all)
        if (!settings_add(settings, NULL, setting->name, setting->value, err))
            return false;
    return true;
}

/* Our own terms */

static bool check_action(const struct invocation *invocation, struct error *err)
{
    int actions = prepares(invocation) + given(invocation, OPTION_COPY_BACK) +
                  given(invocation, OPTION_MOVE_BACK) + unpacks(invocation);
    if (actions != 1)
        return error_set(err, CODE_USAGE,
                         "give one of --prepare, --copy-back, --move-back and --decompress");
    if (given(invocation, OPTION_INCREMENTAL_DIR) && !prepares(invocation))
        return error_set(err, CODE_USAGE, "--incremental-dir goes with --prepare");
    if (given(invocation, OPTION_ENCRYPT_KEY) && !unpacks(invocation))
        return error_set(err, CODE_USAGE,
                         "--encrypt-key goes with --decrypt; here pass --encrypt-key-file");
    return true;
}

static bool take_paths(struct line *line, struct error *err)
{
    struct invocation *invocation = line->invocation;
    const char *target = invocation->values[OPTION_TARGET_DIR];
    const char *incremental = invocation->values[OPTION_INCREMENTAL_DIR];
    if (!target && !invocation->paths.count) {
        if (line->doubtful && fs_is_folder(line->fs, line->doubtful))
            target = line->doubtful;
        else if (fs_is_folder(line->fs, DEFAULT_TARGET))
            target = DEFAULT_TARGET;
    }
    if (target && !vec_push(&invocation->paths, target))
        return error_no_memory(err);
    if (invocation->paths.count != 1)
        return error_set(err, CODE_USAGE, "name one backup, with --target-dir");
    return !incremental || vec_push(&invocation->paths, incremental) || error_no_memory(err);
}

static bool translate(struct line *line, struct error *err)
{
    struct invocation *invocation = line->invocation;
    const char **values = invocation->values;
    if (values[OPTION_PARALLEL] && !line->named[OPTION_THREADS])
        values[OPTION_THREADS] = values[OPTION_PARALLEL];
    if (values[OPTION_ENCRYPT_KEY_FILE] && !line->named[OPTION_DECRYPT_KEY_FILE])
        values[OPTION_DECRYPT_KEY_FILE] = values[OPTION_ENCRYPT_KEY_FILE];
    /* The vendors take 0, and take turns between several temporary folders. */
    if (values[OPTION_THREADS] && same_text(values[OPTION_THREADS], "0"))
        values[OPTION_THREADS] = NULL;
    if (values[OPTION_USE_MEMORY] && same_text(values[OPTION_USE_MEMORY], "0"))
        values[OPTION_USE_MEMORY] = NULL;
    const char *folders = values[OPTION_TMPDIR];
    if (folders && !fs_is_folder(line->fs, folders) &&
        !(values[OPTION_TMPDIR] =
              arena_strndup(&invocation->settings.arena, folders, strcspn(folders, ":"))))
        return error_no_memory(err);

    values[OPTION_MOVE] = values[OPTION_MOVE_BACK];
    if (!unpacks(invocation))
        invocation->command = prepares(invocation) ? COMMAND_APPLY : COMMAND_RESTORE;
    return take_paths(line, err);
}

bool vendor_line_parse(struct invocation *invocation, const char *const *words, size_t count,
                       const struct fs *fs, struct report *report, struct error *err)
{
    struct line line = {invocation, fs, report, words, .count = count};
    bool ok = take_words(&line, err);
    if (ok && !given(invocation, OPTION_HELP) && !given(invocation, OPTION_VERSION))
        ok = invocation_check_options(invocation, err) && check_action(invocation, err) &&
             read_files(&line, err) && take_settings(&line, err) && translate(&line, err);
    settings_free(&line.settings);
    return ok;
}
