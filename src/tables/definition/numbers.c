/* DECIMAL, FLOAT and DOUBLE as text. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "tables/definition/formats.h"

enum {
    GROUP_DIGITS = 9,
    GROUP_SIZE = 4,
    DECIMAL_DIGITS_MAX = 81, /* a column has up to 65, but a number within JSON may have more */
    SHORT_DECIMALS_MAX = 8,
};

const uint64_t powers_of_ten[16] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
};

static uint32_t digits_size(uint32_t digits)
{
    return digits / GROUP_DIGITS * GROUP_SIZE + (digits % GROUP_DIGITS + 1) / 2;
}

uint32_t decimal_size(uint32_t digits, uint32_t decimals)
{
    if (digits > DECIMAL_DIGITS_MAX || decimals > digits)
        return 0;
    return digits_size(digits - decimals) + digits_size(decimals);
}

/* Takes a group of up to nine digits off the bytes. UINT32_MAX if it holds more than those. */
static uint32_t take_group(const uint8_t **bytes, uint32_t digits)
{
    uint64_t group = get_be_sized(*bytes, digits_size(digits));
    *bytes += digits_size(digits);
    return group < powers_of_ten[digits] ? (uint32_t)group : UINT32_MAX;
}

bool decimal_put(struct text *out, const uint8_t *bytes, uint32_t digits, uint32_t decimals)
{
    uint8_t plain[(DECIMAL_DIGITS_MAX / GROUP_DIGITS + 2) * GROUP_SIZE] = {0};
    bool negative = !(bytes[0] & 0x80);
    for (uint32_t i = 0, size = decimal_size(digits, decimals); i < size; i++)
        plain[i] = negative ? (uint8_t)~bytes[i] : bytes[i];
    plain[0] ^= 0x80;
    if (negative)
        text_char(out, '-');

    const uint8_t *at = plain;
    bool begun = false;
    for (uint32_t left = digits - decimals, count; left > 0; left -= count) {
        count = (left - 1) % GROUP_DIGITS + 1;
        uint32_t group = take_group(&at, count);
        if (group == UINT32_MAX)
            return false;
        if (begun || group)
            text_number(out, group, begun ? count : 0);
        begun = begun || group;
    }
    if (!begun)
        text_char(out, '0');
    if (decimals)
        text_char(out, '.');
    for (uint32_t left = decimals, count; left > 0; left -= count) {
        count = (uint32_t)min_u64(left, GROUP_DIGITS);
        uint32_t group = take_group(&at, count);
        if (group == UINT32_MAX)
            return false;
        text_number(out, group, count);
    }
    return true;
}

/* A server reads a FLOAT as a DOUBLE, and refuses that if it is above the largest FLOAT. */
static bool reads_back(double read, double number, bool single)
{
    return single ? read <= FLT_MAX && (float)read == (float)number : read == number;
}

/* Most stored numbers were typed with few decimals. A whole number below 2^53 and a small power of
 * ten are both exact, so their quotient is what any correct parser makes of those digits. */
static bool put_short(struct text *out, double number, bool single)
{
    double limit = single ? 1e9 : 1e15;
    for (unsigned decimals = 0; decimals <= SHORT_DECIMALS_MAX; decimals++) {
        uint64_t unit = powers_of_ten[decimals];
        double scaled = number * (double)unit + 0.5;
        if (scaled >= limit)
            return false;
        uint64_t digits = (uint64_t)scaled;
        if (!reads_back((double)digits / (double)unit, number, single))
            continue;
        text_number(out, digits / unit, 0);
        if (decimals) {
            text_char(out, '.');
            text_number(out, digits % unit, decimals);
        }
        return true;
    }
    return false;
}

/* `point` digits come before the point; if it is negative, that many zeros follow the point. */
static void put_digits(struct text *out, const char *digits, long count, long point)
{
    if (point <= -DBL_DIG || (point > DBL_DIG && count <= point)) {
        text_char(out, digits[0]);
        if (count > 1)
            text_char(out, '.');
        text_add(out, digits + 1, (size_t)count - 1);
        text_char(out, 'e');
        text_signed(out, point - 1);
        return;
    }
    for (long at = point > 0 ? 0 : point - 1; at < count || at < point; at++) {
        if (at == point)
            text_char(out, '.');
        text_add(out, at >= 0 && at < count ? digits + at : "0", 1);
    }
}

bool real_put(struct text *out, double number, bool single, bool *is_short)
{
    *is_short = false;
    if (!isfinite(number))
        return false;
    if (signbit(number)) {
        text_char(out, '-');
        number = -number;
    }
    if ((*is_short = put_short(out, number, single)))
        return true;

    char printed[32];
    int count = single ? FLT_DIG : DBL_DIG;
    for (count = number < DBL_MIN ? 2 : count;; count++) {
        snprintf(printed, sizeof printed, "%.*e", count - 1, number);
        if (count == DBL_DECIMAL_DIG || reads_back(strtod(printed, NULL), number, single))
            break;
    }
    /* It is "d.ddde+xx". The first digit takes the place of the point. */
    long exponent = strtol(printed + count + 2, NULL, 10);
    printed[1] = printed[0];
    while (count > 1 && printed[count] == '0')
        count--;
    put_digits(out, printed + 1, count, exponent + 1);
    return true;
}
