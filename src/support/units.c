#include "support/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

struct phrase phrase_count(uint64_t count)
{
    struct phrase phrase = {0};
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    char *at = phrase.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return phrase;
}

struct phrase phrase_counted(uint64_t count, const char *noun)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s %s%s", phrase_count(count).text, noun,
             count == 1 ? "" : "s");
    return phrase;
}

struct phrase phrase_bytes(uint64_t bytes)
{
    if (bytes < 1024)
        return phrase_counted(bytes, "byte");
    const char *unit = "KMGTPE";
    double size = (double)bytes / 1024;
    for (; size >= 1000; unit++)
        size /= 1024;
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %ciB", size < 10, size, *unit);
    return phrase;
}

struct phrase phrase_duration(double seconds)
{
    struct phrase phrase;
    uint64_t whole = seconds < (double)UINT32_MAX ? (uint64_t)seconds : UINT32_MAX;
    if (whole < 60)
        snprintf(phrase.text, sizeof phrase.text, "%.*f s", whole < 1 ? 2 : whole < 10, seconds);
    else if (whole < 3600)
        snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 " min %" PRIu64 " s", whole / 60,
                 whole % 60);
    else
        snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 " h %" PRIu64 " min", whole / 3600,
                 whole / 60 % 60);
    return phrase;
}

double steady_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
