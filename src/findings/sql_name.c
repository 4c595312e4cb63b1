/* In a file name, a character other than [0-9A-Za-z_] is "@" and either four hex digits or, for
 * many letters, a pair of characters. The pairs were measured on a server, by converting every
 * character USING filename; tests/e2e/sql_name_test.py does so again. */
#include "findings/sql_name.h"

#include <stdint.h>

#include "support/bytes.h"
#include "support/utf8.h"

enum { ROW_LETTERS = 20 }; /* g to z */

/* `count` neighbouring pairs, whose characters are `step` apart. Sorted by pair_position(). */
struct run {
    char pair[3];
    uint16_t first;
    uint8_t count;
    uint8_t step;
};

static const struct run runs[] = {
    {"g0", 0x0430, 48, 1}, {"o2", 0x0461, 17, 2}, {"m3", 0x048B, 27, 2}, {"u4", 0x04C2, 7, 2},
    {"i5", 0x04D1, 21, 2}, {"p6", 0x0501, 8, 2},  {"h7", 0x0561, 37, 1}, {"g9", 0x2170, 16, 1},
    {"ga", 0x0180, 1, 1},  {"ha", 0x0183, 2, 2},  {"ja", 0x0188, 1, 1},  {"ka", 0x018C, 2, 1},
    {"ma", 0x0192, 1, 1},  {"na", 0x0195, 1, 1},  {"oa", 0x0199, 3, 1},  {"ra", 0x019E, 1, 1},
    {"sa", 0x01A1, 3, 2},  {"va", 0x01A8, 2, 2},  {"xa", 0x01AB, 2, 2},  {"za", 0x01B0, 1, 1},
    {"gb", 0x01B4, 2, 2},  {"ib", 0x01B9, 3, 1},  {"mb", 0x01BE, 1, 1},  {"nb", 0x01BD, 1, 1},
    {"ob", 0x01C6, 1, 1},  {"pb", 0x01C9, 1, 1},  {"qb", 0x01CC, 9, 2},  {"zb", 0x01DD, 10, 2},
    {"pc", 0x01F0, 1, 1},  {"qc", 0x01F3, 2, 2},  {"sc", 0x01F9, 30, 2}, {"ie", 0x0234, 6, 1},
    {"pe", 0x023C, 1, 1},  {"re", 0x023F, 2, 1},  {"nf", 0x0250, 96, 1}, {"gl", 0x1E01, 75, 2},
    {"vo", 0x1E96, 6, 1},  {"lp", 0x1EA1, 45, 2}, {"gs", 0x1F00, 8, 1},  {"os", 0x1F10, 6, 1},
    {"ys", 0x1F20, 8, 1},  {"mt", 0x1F30, 8, 1},  {"ut", 0x1F40, 6, 1},  {"ku", 0x1F50, 8, 1},
    {"wu", 0x1F60, 8, 1},  {"kv", 0x1F70, 14, 1}, {"gw", 0x1F80, 8, 1},  {"ow", 0x1F90, 8, 1},
    {"ww", 0x1FA0, 8, 1},  {"kx", 0x1FB0, 5, 1},  {"qx", 0x1FB6, 2, 1},  {"sx", 0x1FC2, 3, 1},
    {"wx", 0x1FC6, 2, 1},  {"yx", 0x1FD0, 4, 1},  {"ky", 0x1FD6, 2, 1},  {"ny", 0x1FE0, 8, 1},
    {"xy", 0x1FF2, 2, 1},  {"hz", 0x1FF6, 2, 1},  {"G0", 0x0410, 32, 1}, {"S1", 0x0400, 16, 1},
    {"O2", 0x0460, 17, 2}, {"M3", 0x048A, 28, 2}, {"U4", 0x04C1, 7, 2},  {"I5", 0x04D0, 21, 2},
    {"P6", 0x0500, 8, 2},  {"H7", 0x0531, 37, 1}, {"G9", 0x2160, 16, 1}, {"Ha", 0x0182, 2, 2},
    {"Ja", 0x0187, 1, 1},  {"Ka", 0x018B, 1, 1},  {"Ma", 0x0191, 1, 1},  {"Na", 0x01F6, 1, 1},
    {"Oa", 0x0198, 1, 1},  {"Pa", 0x023D, 1, 1},  {"Ra", 0x0220, 1, 1},  {"Sa", 0x01A0, 3, 2},
    {"Va", 0x01A7, 1, 1},  {"Ya", 0x01AC, 1, 1},  {"Za", 0x01AF, 1, 1},  {"Gb", 0x01B3, 2, 2},
    {"Ib", 0x01B8, 1, 1},  {"Nb", 0x01BC, 1, 1},  {"Ob", 0x01C4, 1, 1},  {"Pb", 0x01C7, 1, 1},
    {"Qb", 0x01CA, 1, 1},  {"Rb", 0x01CD, 8, 2},  {"Zb", 0x018E, 1, 1},  {"Gc", 0x01DE, 9, 2},
    {"Qc", 0x01F1, 1, 1},  {"Rc", 0x01F4, 1, 1},  {"Sc", 0x01F8, 20, 2}, {"Td", 0x0222, 9, 2},
    {"Oe", 0x023A, 2, 1},  {"Qe", 0x023E, 1, 1},  {"Qf", 0x0181, 1, 1},  {"Rf", 0x0186, 1, 1},
    {"Tf", 0x0189, 2, 1},  {"Wf", 0x018F, 1, 1},  {"Yf", 0x0190, 1, 1},  {"Jg", 0x0193, 1, 1},
    {"Mg", 0x0194, 1, 1},  {"Rg", 0x0197, 1, 1},  {"Sg", 0x0196, 1, 1},  {"Yg", 0x019C, 1, 1},
    {"Hh", 0x019D, 1, 1},  {"Kh", 0x019F, 1, 1},  {"Vh", 0x01A6, 1, 1},  {"Yh", 0x01A9, 1, 1},
    {"Ji", 0x01AE, 1, 1},  {"Li", 0x01B1, 2, 1},  {"Ti", 0x01B7, 1, 1},  {"Vi", 0x0241, 1, 1},
    {"Gl", 0x1E00, 48, 2}, {"Pn", 0x1E62, 26, 2}, {"Gp", 0x1E60, 1, 1},  {"Lp", 0x1EA0, 45, 2},
    {"Gs", 0x1F08, 8, 1},  {"Os", 0x1F18, 6, 1},  {"Ys", 0x1F28, 8, 1},  {"Mt", 0x1F38, 8, 1},
    {"Ut", 0x1F48, 6, 1},  {"Lu", 0x1F59, 1, 1},  {"Nu", 0x1F5B, 1, 1},  {"Pu", 0x1F5D, 1, 1},
    {"Ru", 0x1F5F, 1, 1},  {"Wu", 0x1F68, 8, 1},  {"Kv", 0x1FBA, 2, 1},  {"Mv", 0x1FC8, 4, 1},
    {"Qv", 0x1FDA, 2, 1},  {"Sv", 0x1FF8, 2, 1},  {"Uv", 0x1FEA, 2, 1},  {"Wv", 0x1FFA, 2, 1},
    {"Gw", 0x1F88, 8, 1},  {"Ow", 0x1F98, 8, 1},  {"Ww", 0x1FA8, 8, 1},  {"Kx", 0x1FB8, 2, 1},
    {"Nx", 0x1FBC, 1, 1},  {"Tx", 0x1FCC, 1, 1},  {"Yx", 0x1FD8, 2, 1},  {"Ny", 0x1FE8, 2, 1},
    {"Sy", 0x1FEC, 1, 1},  {"Yy", 0x1FFC, 1, 1},  {"0g", 0x00E0, 23, 1}, {"1j", 0x00DF, 1, 1},
    {"1k", 0x00F8, 8, 1},  {"1s", 0x0101, 28, 2}, {"3g", 0x0138, 9, 2},  {"3p", 0x0149, 24, 2},
    {"4t", 0x017A, 3, 2},  {"4w", 0x017F, 1, 1},  {"5y", 0x0390, 1, 1},  {"6g", 0x03AC, 35, 1},
    {"7w", 0x03D0, 2, 1},  {"8h", 0x03D5, 3, 1},  {"8k", 0x03D9, 12, 2}, {"8w", 0x03F0, 4, 1},
    {"9g", 0x03F5, 2, 1},  {"9i", 0x03F8, 1, 1},  {"9j", 0x03FB, 2, 1},  {"0G", 0x00C0, 23, 1},
    {"1K", 0x00D8, 7, 1},  {"1R", 0x0178, 1, 1},  {"1S", 0x0100, 24, 2}, {"2X", 0x0132, 3, 2},
    {"3H", 0x0139, 8, 2},  {"3Q", 0x014A, 23, 2}, {"4T", 0x0179, 3, 2},  {"6G", 0x0386, 2, 2},
    {"6I", 0x0389, 2, 1},  {"6L", 0x0391, 1, 1},  {"6N", 0x0393, 5, 1},  {"6T", 0x0399, 1, 1},
    {"6V", 0x039B, 5, 1},  {"7H", 0x03A1, 1, 1},  {"7K", 0x03A4, 2, 1},  {"7N", 0x03A7, 5, 1},
    {"7S", 0x038C, 2, 2},  {"7U", 0x038F, 1, 1},  {"7W", 0x0392, 1, 1},  {"7X", 0x0398, 1, 1},
    {"7Y", 0x03D2, 3, 1},  {"8H", 0x03A6, 1, 1},  {"8I", 0x03A0, 1, 1},  {"8L", 0x03DA, 11, 2},
    {"8W", 0x039A, 1, 1},  {"8Y", 0x03A3, 1, 1},  {"9L", 0x03FD, 3, 1},
};

static bool is_between(char c, char low, char high)
{
    return c >= low && c <= high;
}

/* The pairs lie in four grids, in which one character picks the row and a letter the column.
 * Negative if it is in none. */
static int pair_position(const char *pair)
{
    bool digit_first = is_between(pair[0], '0', '9');
    char row = pair[!digit_first];
    char column = pair[digit_first];
    bool upper = is_between(column, 'G', 'Z');
    if (row <= 0 || (!upper && !is_between(column, 'g', 'z')))
        return -1;
    return ((digit_first * 2 + upper) * 128 + row) * ROW_LETTERS + column - (upper ? 'G' : 'g');
}

/* These two return 0 for what is not valid. */
static unsigned decode_pair(const char *pair)
{
    /* Circled and full-width letters have "@" for one of the two. */
    bool circled = pair[0] == '@';
    char letter = pair[circled];
    if (pair[!circled] == '@' && is_between(letter, 'A', 'Z'))
        return (circled ? 0x24B6 : 0xFF21) + (unsigned)(letter - 'A');
    if (pair[!circled] == '@' && is_between(letter, 'a', 'z'))
        return (circled ? 0x24D0 : 0xFF41) + (unsigned)(letter - 'a');

    int position = pair_position(pair);
    for (size_t i = 0; position >= 0 && i < COUNT_OF(runs); i++) {
        int offset = position - pair_position(runs[i].pair);
        if (offset < runs[i].count)
            return offset < 0 ? 0 : runs[i].first + (unsigned)offset * runs[i].step;
    }
    return 0;
}

static unsigned decode_hex(const char *digits)
{
    unsigned point = 0;
    for (const char *at = digits; at < digits + 4; at++) {
        if (!is_between(*at, '0', '9') && !is_between(*at, 'a', 'f'))
            return 0;
        point = point * 16 + (unsigned)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
    }
    return point >= 0xD800 && point <= 0xDFFF ? 0 : point;
}

/* Writes at most twice `length` bytes, and two for the quotes. */
static char *put_part(char *out, const char *part, size_t length, bool quoted)
{
    /* The server adds this to the names that Windows reserves, such as "con". */
    if (length > 3 && memcmp(part + length - 3, "@@@", 3) == 0)
        length -= 3;

    if (quoted)
        *out++ = '`';
    for (const char *at = part, *end = part + length; at < end;) {
        unsigned point;
        if (*at == '@' && end - at >= 5 && (point = decode_hex(at + 1))) {
            out = utf8_put(out, point);
            at += 5;
        } else if (*at == '@' && end - at >= 3 && (point = decode_pair(at + 1))) {
            out = utf8_put(out, point);
            at += 3;
        } else {
            *out++ = *at++;
        }
        if (quoted && out[-1] == '`')
            *out++ = '`';
    }
    if (quoted)
        *out++ = '`';
    return out;
}

static struct sql_name decode(const char *path, bool quoted)
{
    struct sql_name name;
    char *out = name.text;
    const char *table = path_name(path);
    if (table != path) {
        out = put_part(out, path, min_u64((size_t)(table - path) - 1, PATH_IN_BACKUP_MAX), quoted);
        *out++ = '.';
    }

    /* A dot or "#" of the name itself is encoded, so these begin the suffix and the partition. */
    size_t length = min_u64(strcspn(table, "."), PATH_IN_BACKUP_MAX - 8);
    size_t own = length ? min_u64(1 + strcspn(table + 1, "#"), length) : 0;
    out = put_part(out, table, own, quoted);
    if (!quoted)
        out = put_part(out, table + own, length - own, false);
    *out = '\0';
    return name;
}

struct sql_name sql_name(const char *path)
{
    return decode(path, false);
}

struct sql_name sql_name_quoted(const char *path)
{
    return decode(path, true);
}

struct sql_name sql_partition_quoted(const char *path)
{
    static const char mark[] = "#P#";
    struct sql_name name;
    char *out = name.text;
    const char *partition = strcasestr(path_name(path), mark);
    if (partition && !strchr(partition += strlen(mark), '#'))
        out = put_part(out, partition, min_u64(strcspn(partition, "."), PATH_IN_BACKUP_MAX), true);
    *out = '\0';
    return name;
}
