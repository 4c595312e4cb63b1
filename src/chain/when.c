#include "chain/when.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/bytes.h"

static bool parse_form(const char *text, const char *form, struct tm *parts)
{
    *parts = (struct tm){0};
    const char *rest = strptime(text, form, parts);
    return rest && !*rest;
}

bool when_parse(const char *text, struct time_text *out)
{
    static const char *const forms[] = {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M",
                                        "%Y-%m-%dT%H:%M"};
    struct tm parts;
    bool ok = parse_form(text, "%Y-%m-%d", &parts);
    if (ok) {
        parts.tm_hour = 23;
        parts.tm_min = parts.tm_sec = 59;
    }
    for (size_t i = 0; !ok && i < COUNT_OF(forms); i++)
        ok = parse_form(text, forms[i], &parts);

    /* strptime() takes February 30, and "24-12-26" for a day in the year 24. */
    int day = parts.tm_mday;
    return ok && strspn(text, "0123456789") == 4 && timegm(&parts) > 0 && parts.tm_mday == day &&
           strftime(out->text, sizeof out->text, "%Y-%m-%d %H:%M:%S", &parts);
}

bool age_parse(const char *text, uint64_t *seconds, struct error *err)
{
    static const char units[] = "smhdw";
    static const uint32_t sizes[] = {1, 60, 3600, 86400, 7 * 86400};
    *seconds = 0;
    const char *at = text;
    while (isdigit((unsigned char)*at)) {
        char *end;
        uint64_t count = strtoull(at, &end, 10);
        const char *unit = *end ? strchr(units, *end) : NULL;
        if (!unit || count > UINT32_MAX || *seconds > UINT32_MAX)
            break;
        *seconds += count * sizes[unit - units];
        at = end + 1;
    }
    return (!*at && *seconds) ||
           error_set(err, CODE_USAGE, "--max-age needs a span like 90m, 26h or 8d, not \"%s\"",
                     text);
}
