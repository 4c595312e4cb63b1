#include "meta/filter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>

#include "meta/names.h"
#include "support/bytes.h"
#include "support/crc.h"
#include "support/path.h"

enum {
    /* The backup program cuts its command line here. */
    COMMAND_CUT = 2047,
    /* The patterns are untrusted, and one match must not take long. */
    MATCH_STEPS_MAX = 10000,
};

enum list_kind { LIST_NAMES, LIST_PATTERNS, LIST_FILE };

static const struct filter_option {
    const char *name;
    enum list_kind kind;
    bool excludes;
} filter_options[] = {
    {"databases", LIST_NAMES, false},     {"databases-exclude", LIST_NAMES, true},
    {"databases-file", LIST_FILE, false}, {"tables", LIST_PATTERNS, false},
    {"include", LIST_PATTERNS, false},    {"tables-exclude", LIST_PATTERNS, true},
    {"tables-file", LIST_FILE, false},
};

struct argument {
    const struct filter_option *option;
    const char *value; /* not terminated */
    size_t length;
};

/* An option may be shortened, and "_" is "-". */
static const struct filter_option *find_option(const char *word, size_t length)
{
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)min_u64(length, sizeof name), word);
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    const char *plain = starts_with(name, "loose-") ? name + strlen("loose-") : name;
    for (size_t i = 0; i < COUNT_OF(filter_options); i++)
        if (same_text(plain, filter_options[i].name) ||
            (strchr(plain, '-') && starts_with(filter_options[i].name, plain)))
            return &filter_options[i];
    return NULL;
}

/* The line has lost its quotes, and a value may hold blanks. So one runs up to the next option. */
static bool next_argument(const char **cursor, struct argument *out)
{
    for (const char *at; *cursor && (at = strstr(*cursor, "--"));) {
        const char *name = at + strlen("--");
        const char *value = name + strcspn(name, "= ");
        *cursor = strstr(value, " --");
        const char *end = *cursor ? *cursor : value + strlen(value);
        out->option = find_option(name, (size_t)(value - name));
        out->value = value + (value < end);
        out->length = (size_t)(end - out->value);
        if (out->option)
            return true;
    }
    return false;
}

static bool add_pattern(struct filter_side *side, const char *text)
{
    int fault;
    PCRE2_SIZE offset;
    pcre2_code *pattern =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, &fault, &offset, NULL);
    side->open |= !pattern;
    if (!pattern || vec_push(&side->patterns, pattern))
        return true;
    pcre2_code_free(pattern);
    return false;
}

static bool add_argument(struct filter *filter, const struct argument *argument)
{
    struct filter_side *side = argument->option->excludes ? &filter->exclude : &filter->include;
    if (argument->option->kind == LIST_FILE) {
        side->open = true;
        return true;
    }
    /* A blank in a table's name is encoded. So in a pattern it begins another word of the line. */
    bool names = argument->option->kind == LIST_NAMES;
    size_t length = names ? argument->length : strcspn(argument->value, " ");
    char *list = arena_strndup(&filter->arena, argument->value, min_u64(length, argument->length));
    if (!list)
        return false;
    for (const char *item; (item = strsep(&list, names ? " \t" : ","));)
        if (*item && !(names ? vec_push(&side->names, item) : add_pattern(side, item)))
            return false;
    return true;
}

bool filter_read(struct filter *filter, const struct info *info, struct error *err)
{
    *filter = (struct filter){0};
    const char *cursor =
        arena_strndup(&filter->arena, info->tool_command, strnlen(info->tool_command, COMMAND_CUT));
    if (!cursor)
        return error_no_memory(err);
    bool cut = strlen(cursor) == COMMAND_CUT;
    bool found = false;
    for (struct argument argument; next_argument(&cursor, &argument); found = true)
        if (!add_argument(filter, &argument))
            return error_no_memory(err);
    if (info->partial && (!found || cut))
        filter->include.open = filter->exclude.open = true;
    return true;
}

static void free_side(struct filter_side *side)
{
    vec_each (pattern, &side->patterns)
        pcre2_code_free(*pattern);
    vec_free(&side->patterns);
    vec_free(&side->names);
}

void filter_free(struct filter *filter)
{
    free_side(&filter->include);
    free_side(&filter->exclude);
    arena_free(&filter->arena);
}

static bool lists(const struct filter_side *side, const char *name)
{
    vec_each (listed, &side->names)
        if (same_text(*listed, name))
            return true;
    return false;
}

static bool lists_tables_of(const struct filter_side *side, const char *database)
{
    vec_each (listed, &side->names)
        if (starts_with(*listed, database) && (*listed)[strlen(database)] == '.')
            return true;
    return false;
}

/* Sets `*unsure` if a pattern could not be tried to its end. */
static bool matches(const struct filter_side *side, const char *table, bool *unsure)
{
    bool found = lists(side, table);
    if (found || !side->patterns.count)
        return found;
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    if (limits)
        pcre2_set_match_limit(limits, MATCH_STEPS_MAX);
    for (size_t i = 0; i < side->patterns.count && !found; i++) {
        int result = data && limits ? pcre2_match(side->patterns.items[i], (PCRE2_SPTR)table,
                                                  PCRE2_ZERO_TERMINATED, 0, 0, data, limits)
                                    : PCRE2_ERROR_NOMEMORY;
        found = result >= 0;
        *unsure |= result < PCRE2_ERROR_NOMATCH;
    }
    pcre2_match_context_free(limits);
    pcre2_match_data_free(data);
    return found;
}

/* A partition is tried under its own name, then under its table's. Exclusion wins each time. */
static bool takes_table(const struct filter *filter, const char *database, char *table,
                        bool *unsure)
{
    const struct filter_side *include = &filter->include;
    for (char *partition = table; partition;) {
        if (matches(&filter->exclude, table, unsure))
            return false;
        if (matches(include, table, unsure))
            return true;
        if ((partition = strstr(table, PARTITION_MARK)))
            *partition = '\0';
    }
    /* A name of a table narrows its database, even beside the database's own name. */
    if (lists(include, database) && !lists_tables_of(include, database) && !include->open)
        return true;
    *unsure |= include->open;
    return !include->names.count && !include->patterns.count;
}

enum filtering filter_judge(const struct filter *filter, const char *path)
{
    const struct filter_side *include = &filter->include;
    const char *name = path_name(path);
    if (name == path)
        return FILTER_KEEPS;
    char database[PATH_IN_BACKUP_MAX];
    char table[2 * PATH_IN_BACKUP_MAX];
    snprintf(database, sizeof database, "%.*s", (int)(name - path - 1), path);
    snprintf(table, sizeof table, "%s.%.*s", database, (int)table_name_length(name), name);

    bool listed = lists(include, database) || lists_tables_of(include, database);
    if (lists(&filter->exclude, database) || (include->names.count && !listed && !include->open))
        return FILTER_LEAVES_OUT;
    bool unsure = include->names.count && !listed;
    bool taken = takes_table(filter, database, table, &unsure);
    /* Some releases leave out a whole database of which one table is excluded. */
    unsure |= taken && (filter->exclude.open || lists_tables_of(&filter->exclude, database));
    return unsure ? FILTER_UNKNOWN : taken ? FILTER_KEEPS : FILTER_LEAVES_OUT;
}

/* It does not depend on the order of the options. */
static uint64_t digest_of(const struct info *info)
{
    uint64_t digest = info->partial;
    const char *cursor = info->tool_command;
    for (struct argument argument; next_argument(&cursor, &argument);)
        digest += mix_u64(crc32c((uint32_t)(argument.option - filter_options) + 1, argument.value,
                                 argument.length));
    return digest;
}

bool filter_is_same(const struct info *a, const struct info *b)
{
    return digest_of(a) == digest_of(b);
}
