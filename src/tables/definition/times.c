/* Dates and times as text. */
#include "tables/definition/formats.h"

enum {
    DAY_SECONDS = 86400,
    YEAR_MAX = 9999,
    TIME_HOURS_MAX = 838,
    OLD_TIME_ZERO = 3020400, /* seconds that are added to an old TIME with a fraction */
};

static void set_clock(struct time_parts *time, uint64_t seconds)
{
    time->hour = seconds / 3600;
    time->minute = seconds / 60 % 60;
    time->second = seconds % 60;
}

/* It counts in years that begin in March, so that a leap day is the last of its year. */
static struct time_parts from_unix(uint32_t seconds)
{
    enum { DAYS_FROM_MARCH_1968 = 671, DAYS_TO_MARCH_2100 = 47541, FOUR_YEARS = 1461 };
    uint32_t days = seconds / DAY_SECONDS;
    days += DAYS_FROM_MARCH_1968 + (uint32_t)(days >= DAYS_TO_MARCH_2100); /* no leap day in 2100 */
    uint32_t years = (4 * days + 3) / FOUR_YEARS;
    uint32_t day_of_year = days - years * FOUR_YEARS / 4;
    uint32_t months = (5 * day_of_year + 2) / 153; /* any five from March on have 153 days */
    struct time_parts time = {
        .year = 1968 + years + (months >= 10),
        .month = (months + 2) % 12 + 1,
        .day = day_of_year - (153 * months + 2) / 5 + 1,
    };
    set_clock(&time, seconds % DAY_SECONDS);
    return time;
}

struct time_parts time_unpack(uint64_t packed, bool has_date)
{
    struct time_parts time = {
        .hour = packed >> 12, .minute = packed >> 6 & 63, .second = packed & 63};
    if (has_date) {
        time.hour &= 31;
        time.day = packed >> 17 & 31;
        time.month = (packed >> 22) % 13;
        time.year = (packed >> 22) / 13;
    }
    return time;
}

/* From the digits YYYYMMDDhhmmss, or hhhmmss. */
static struct time_parts from_digits(uint64_t digits, bool has_date)
{
    struct time_parts time = {
        .hour = digits / 10000, .minute = digits / 100 % 100, .second = digits % 100};
    if (has_date) {
        time.day = time.hour / 100 % 100;
        time.month = time.hour / 10000 % 100;
        time.year = time.hour / 1000000;
        time.hour %= 100;
    }
    return time;
}

static char *put_pair(char *at, char before, uint64_t number)
{
    at[0] = before;
    at[1] = (char)('0' + number / 10);
    at[2] = (char)('0' + number % 10);
    return at + 3;
}

bool time_put(struct text *out, const struct time_parts *time, bool with_date, bool with_time,
              uint32_t decimals)
{
    if (time->year > YEAR_MAX || time->month > 12 || time->day > 31 ||
        time->hour > (with_date ? 23 : TIME_HOURS_MAX) || time->minute > 59 || time->second > 59 ||
        time->fraction >= powers_of_ten[decimals] || (with_date && time->negative))
        return false;
    if (time->negative)
        text_char(out, '-');
    text_number(out, with_date ? time->year : time->hour, with_date ? 4 : 2);
    char rest[sizeof "-MM-DD hh:mm:ss."];
    char *at = rest;
    if (with_date)
        at = put_pair(put_pair(at, '-', time->month), '-', time->day);
    if (with_date && with_time)
        at = put_pair(at, ' ', time->hour);
    if (with_time)
        at = put_pair(put_pair(at, ':', time->minute), ':', time->second);
    if (decimals)
        *at++ = '.';
    text_add(out, rest, (size_t)(at - rest));
    if (decimals)
        text_number(out, time->fraction, decimals);
    return true;
}

void time_put_unix(struct text *out, uint32_t seconds)
{
    struct time_parts time = from_unix(seconds);
    time_put(out, &time, true, true, 0);
}

/* The stored fraction has an even number of digits. A digit too many makes it one out of range. */
static uint64_t fraction_of(uint64_t stored, uint32_t decimals)
{
    if (decimals % 2 == 0)
        return stored;
    return stored % 10 ? UINT64_MAX : stored / 10;
}

static struct time_parts read_timestamp(const struct column *column, const uint8_t *bytes)
{
    uint32_t seconds = get_be32(bytes);
    uint64_t fraction = get_be_sized(bytes + 4, column->size - 4);
    struct time_parts time = seconds || fraction ? from_unix(seconds) : (struct time_parts){0};
    time.fraction =
        column->type == COLUMN_TIMESTAMP ? fraction_of(fraction, column->decimals) : fraction;
    return time;
}

static struct time_parts read_packed(const struct column *column, const uint8_t *bytes)
{
    int64_t number = get_sortable(bytes, column->size);
    unsigned fraction_bits = (column->decimals + 1) / 2 * 8;
    struct time_parts time =
        time_unpack(magnitude(number) >> fraction_bits, column->type == COLUMN_DATETIME);
    time.negative = number < 0;
    time.fraction =
        fraction_of(magnitude(number) & ((UINT64_C(1) << fraction_bits) - 1), column->decimals);
    return time;
}

static struct time_parts read_old(const struct column *column, const uint8_t *bytes)
{
    bool has_date = column->type == COLUMN_OLD_DATETIME;
    struct time_parts time = {0};
    if (!column->decimals) {
        int64_t digits = get_sortable(bytes, column->size);
        time = from_digits(magnitude(digits), has_date);
        time.negative = digits < 0;
        return time;
    }
    uint64_t unit = powers_of_ten[column->decimals];
    int64_t units =
        (int64_t)(get_be_sized(bytes, column->size) - (has_date ? 0 : OLD_TIME_ZERO * unit));
    uint64_t seconds = magnitude(units) / unit;
    if (has_date) {
        uint64_t days = seconds / DAY_SECONDS;
        time =
            (struct time_parts){.year = days / 32 / 13, .month = days / 32 % 13, .day = days % 32};
        seconds %= DAY_SECONDS;
    }
    set_clock(&time, seconds);
    time.negative = units < 0;
    time.fraction = magnitude(units) % unit;
    return time;
}

bool time_put_value(struct text *out, const struct column *column, const uint8_t *bytes)
{
    struct time_parts time;
    if (column->type == COLUMN_DATE) {
        uint64_t date = (uint64_t)get_sortable(bytes, column->size);
        time = (struct time_parts){.year = date >> 9, .month = date >> 5 & 15, .day = date & 31};
        return time_put(out, &time, true, false, 0);
    }
    if (column->type == COLUMN_TIMESTAMP || column->type == COLUMN_OLD_TIMESTAMP)
        time = read_timestamp(column, bytes);
    else
        time = column_is_old_time(column) ? read_old(column, bytes) : read_packed(column, bytes);
    bool with_date = column->type != COLUMN_TIME && column->type != COLUMN_OLD_TIME;
    return time_put(out, &time, with_date, true, column->decimals);
}
