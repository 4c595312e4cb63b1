#include "tables/definition/scripts.h"

#include <inttypes.h>

#include "support/path.h"
#include "tables/definition/charset.h"
#include "tables/definition/compound.h"

enum { MODE_ANSI_QUOTES = 1 << 2, MODE_ORACLE = 1 << 9, MODE_NO_BACKSLASH_ESCAPES = 1 << 20 };

static const char not_contained[] = "its text might not stay within one statement in the client";

static bool add(struct schema_objects *objects, struct schema_object object, struct error *err)
{
    object.name = arena_strdup(&objects->arena, object.name);
    if (object.table && !(object.table = arena_strdup(&objects->arena, object.table)))
        return error_no_memory(err);
    return (object.name && (object.script || object.why_not) && vec_push(&objects->list, object)) ||
           error_no_memory(err);
}

bool script_add_name(struct schema_objects *objects, enum object_kind kind, const char *name,
                     struct error *err)
{
    const char *why =
        kind == OBJECT_EVENT ? "events are not extracted" : "routines are not extracted";
    return add(objects, (struct schema_object){.kind = kind, .name = name, .why_not = why}, err);
}

void script_put_definer(struct text *out, const char *user, const char *host)
{
    if (!*user && !*host)
        return;
    text_put(out, "DEFINER=");
    sql_put_name(out, user);
    if (*host) {
        text_char(out, '@');
        sql_put_name(out, host);
    }
    text_char(out, ' ');
}

/* The client goes on reading UTF-8. It would take the second byte of some East Asian characters for
 * a backslash or a backtick, which the server does not. */
static const char *check_creation(const struct creation *creation, const char *statement)
{
    const struct charset *charset =
        charset_named(creation->charset ? creation->charset : "utf8mb4");
    const char *collation = creation->collation ? creation->collation : "";
    if (!charset || charset->shortest > 1 ||
        collation[strspn(collation, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return "its character set or collation is not known";
    if (charset->form == FORM_UTF8 || charset->longest == 1)
        return NULL;
    const uint8_t *bytes = (const uint8_t *)statement;
    for (size_t i = 0; bytes[i]; i++)
        if (bytes[i] >= 0x80 && bytes[i + 1] && strchr("\\`{}", bytes[i + 1]))
            return not_contained;
    return NULL;
}

static const char *make_script(struct schema_objects *objects, const char *statement,
                               const struct creation *creation, bool is_trigger)
{
    struct text script = {0};
    text_put(&script,
             "SET @old_client=@@character_set_client, @old_collation=@@collation_connection"
             ", @old_mode=@@sql_mode;\n");
    text_printf(&script, "SET character_set_client='%s'",
                creation->charset ? creation->charset : "utf8mb4");
    if (creation->collation)
        text_printf(&script, ", collation_connection='%s'", creation->collation);
    if (is_trigger)
        text_printf(&script, ", sql_mode=%" PRIu64, creation->sql_mode);
    text_put(&script, ";\n");
    if (is_trigger) {
        /* Two semicolons in a row are no SQL, so they can stand only in a string or a comment. */
        text_printf(&script, "DELIMITER ;;\n%s\n;;\nDELIMITER ;\n", statement);
    } else {
        text_printf(&script, "%s;\n", statement);
    }
    text_put(&script, "SET character_set_client=@old_client, collation_connection=@old_collation, "
                      "sql_mode=@old_mode;\n");
    return text_keep(&script, &objects->arena);
}

/* Views */

static bool is_ascii(const char *text)
{
    while (*text > 0 && (uint8_t)*text < 0x80)
        text++;
    return !*text;
}

bool script_add_view(struct schema_objects *objects, const struct view_parts *view,
                     struct error *err)
{
    static const char *const algorithms[] = {"UNDEFINED", "TEMPTABLE", "MERGE"};
    static const char *const checks[] = {"", " WITH LOCAL CHECK OPTION",
                                         " WITH CASCADED CHECK OPTION"};
    struct schema_object object = {.kind = OBJECT_VIEW, .name = view->name};
    if (view->algorithm >= COUNT_OF(algorithms) || view->check >= COUNT_OF(checks)) {
        object.why_not = "its algorithm or its check option is not known";
        return add(objects, object, err);
    }
    struct text sql = {0};
    text_printf(&sql, "CREATE ALGORITHM=%s ", algorithms[view->algorithm]);
    script_put_definer(&sql, view->user, view->host);
    text_printf(&sql, "SQL SECURITY %s VIEW ", view->as_invoker ? "INVOKER" : "DEFINER");
    sql_put_name(&sql, view->name);
    text_printf(&sql, "%s AS %s%s", view->columns ? view->columns : "", view->query,
                checks[view->check]);
    const char *statement = text_keep(&sql, &objects->arena);
    if (!statement)
        return error_no_memory(err);

    /* A server writes the names in a query in UTF-8, whatever its maker's character set. */
    struct creation creation = view->creation;
    if (!is_ascii(statement) && sql_is_utf8(statement, strlen(statement)) && creation.charset &&
        !starts_with(creation.charset, "utf8")) {
        if (is_ascii(view->query))
            creation.charset = NULL;
        else
            object.why_not = "its text mixes UTF-8 with the character set of its maker's session";
    }
    if (!object.why_not)
        object.why_not = sql_is_contained(statement, strlen(statement))
                             ? check_creation(&creation, statement)
                             : not_contained;
    if (!object.why_not)
        object.script = make_script(objects, statement, &creation, false);
    return add(objects, object, err);
}

/* Triggers */

static bool take_word(struct sql_lexer *lexer, const char *word)
{
    return sql_next_token(lexer) && sql_token_is(lexer, word);
}

/* Goes to the end of FOR EACH ROW. `name` is the token before BEFORE or AFTER. */
static bool skip_trigger_head(struct sql_lexer *lexer, struct sql_lexer *name)
{
    if (!take_word(lexer, "CREATE") || !sql_next_token(lexer) ||
        !sql_token_among(lexer, "DEFINER TRIGGER"))
        return false;
    bool is_trigger = false, named = false;
    for (struct sql_lexer before = *lexer; sql_next_token(lexer); before = *lexer) {
        is_trigger |= sql_token_is(&before, "TRIGGER");
        if (sql_token_among(lexer, "; ( PROCEDURE VIEW"))
            return false;
        if (is_trigger && !named && sql_token_among(lexer, "BEFORE AFTER")) {
            *name = before;
            named = !sql_token_is(&before, "TRIGGER");
        }
        if (sql_token_is(lexer, "FOR"))
            return named && take_word(lexer, "EACH") && take_word(lexer, "ROW");
    }
    return false;
}

static bool has_double_semicolon(struct sql_lexer lexer)
{
    while (sql_next_token(&lexer))
        if (sql_token_is(&lexer, ";") && lexer.at < lexer.end && *lexer.at == ';')
            return true;
    return false;
}

/* In Oracle mode, blocks have another grammar. */
static bool is_one_trigger(const char *line, uint64_t mode, struct sql_lexer *name)
{
    struct sql_lexer lexer = {.at = line, .end = line + strlen(line)};
    if (mode & MODE_NO_BACKSLASH_ESCAPES)
        lexer.plain_quotes = "'\"";
    else if (mode & MODE_ANSI_QUOTES)
        lexer.plain_quotes = "\"";
    return skip_trigger_head(&lexer, name) && !has_double_semicolon(lexer) &&
           !(mode & MODE_ORACLE && strchr(lexer.at, ';')) && sql_is_one_statement(&lexer);
}

/* Not every client follows the SQL mode, so the quotes must be the same with and without it. */
static bool has_doubtful_quote(const char *statement, uint64_t mode)
{
    return (mode & MODE_NO_BACKSLASH_ESCAPES && strstr(statement, "\\'")) ||
           (mode & (MODE_NO_BACKSLASH_ESCAPES | MODE_ANSI_QUOTES) && strstr(statement, "\\\""));
}

static const char *unquoted(struct arena *arena, const struct sql_lexer *name)
{
    if (!name->token)
        return "(no name)";
    const char *start = name->token + (name->kind == TOKEN_QUOTED);
    return arena_strndup(arena, start, (size_t)(name->at - start) - (name->kind == TOKEN_QUOTED));
}

bool script_add_trigger(struct schema_objects *objects, const char *table, const char *name,
                        const char *statement, const struct creation *creation, struct error *err)
{
    /* The line end closes a comment at the end, as it will in the script. */
    const char *line = arena_printf(&objects->arena, "%s\n", statement);
    if (!line)
        return error_no_memory(err);
    struct sql_lexer name_token = {0};
    struct schema_object object = {.kind = OBJECT_TRIGGER, .table = table};
    bool contained = is_one_trigger(line, creation->sql_mode, &name_token) &&
                     !has_doubtful_quote(statement, creation->sql_mode);
    object.why_not = contained ? check_creation(creation, statement) : not_contained;
    if (!object.why_not)
        object.script = make_script(objects, statement, creation, true);
    object.name = name ? name : unquoted(&objects->arena, &name_token);
    return object.name ? add(objects, object, err) : error_no_memory(err);
}

/* The order */

/* In a query as a server writes it, a table is "`db`.`name`" behind FROM or JOIN. */
static bool reads_from(const char *script, const char *reference)
{
    for (const char *at = script; (at = strstr(at, reference)); at++) {
        const char *start = memrchr(script, '`', (size_t)(at - script));
        if (!start)
            continue;
        while (start > script && (start[-1] == '(' || start[-1] == ' '))
            start--;
        if (start - script >= 4 &&
            (starts_with(start - 4, "from") || starts_with(start - 4, "join")))
            return true;
    }
    return false;
}

/* A view must come after those that it reads. If a misread name makes a circle, the views in it
 * stay as they are. */
static bool sort_views(struct schema_object *views, size_t count, struct error *err)
{
    struct text reference = {0};
    for (size_t end = count, before = 0; end != before && !reference.failed;) {
        before = end;
        /* From the back: a view that no unplaced one reads may come last among them. */
        for (size_t i = end; i-- > 0;) {
            reference.size = 0;
            text_put(&reference, "`.");
            sql_put_name(&reference, views[i].name);
            text_char(&reference, '\0');
            bool is_read = reference.failed;
            for (size_t other = 0; other < end && !is_read; other++)
                is_read = other != i && views[other].script &&
                          reads_from(views[other].script, reference.bytes);
            if (is_read)
                continue;
            struct schema_object last = views[i];
            memmove(views + i, views + i + 1, (--end - i) * sizeof *views);
            views[end] = last;
        }
    }
    bool ok = text_ok(&reference, err);
    text_free(&reference);
    return ok;
}

/* Views come last, since one that calls a routine cannot be created, and stops the client. The
 * triggers of a table fire in the order of their creation, so that is kept. */
bool objects_sort(struct schema_objects *objects, struct error *err)
{
    size_t count = objects->list.count;
    struct schema_object *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return error_no_memory(err);
    size_t others = 0;
    vec_each (object, &objects->list)
        if (object->kind != OBJECT_VIEW)
            sorted[others++] = *object;
    size_t placed = others;
    vec_each (object, &objects->list)
        if (object->kind == OBJECT_VIEW)
            sorted[placed++] = *object;
    free(objects->list.items);
    objects->list.items = sorted;
    objects->list.capacity = count + 1;
    return sort_views(sorted + others, count - others, err);
}

void objects_free(struct schema_objects *objects)
{
    vec_free(&objects->list);
    arena_free(&objects->arena);
}
