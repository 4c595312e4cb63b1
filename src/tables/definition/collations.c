/* The lists are from information_schema of MariaDB 10.5 and 11.8, and of MySQL 5.7 and 8.4. */
#include "tables/definition/charset.h"

enum charset_number {
    ARMSCII8,
    ASCII,
    BIG5,
    BINARY,
    CP1250,
    CP1251,
    CP1256,
    CP1257,
    CP850,
    CP852,
    CP866,
    CP932,
    DEC8,
    EUCJPMS,
    EUCKR,
    GB18030,
    GB2312,
    GBK,
    GEOSTD8,
    GREEK,
    HEBREW,
    HP8,
    KEYBCS2,
    KOI8R,
    KOI8U,
    LATIN1,
    LATIN2,
    LATIN5,
    LATIN7,
    MACCE,
    MACROMAN,
    SJIS,
    SWE7,
    TIS620,
    UCS2,
    UJIS,
    UTF16,
    UTF16LE,
    UTF32,
    UTF8MB3,
    UTF8MB4
};

static const struct charset charsets[] = {
    [ARMSCII8] = {"armscii8", "ARMSCII-8", FORM_ONE_BYTE, 1, 1},
    [ASCII] = {"ascii", "ASCII", FORM_ONE_BYTE, 1, 1},
    [BIG5] = {"big5", "BIG5", FORM_TWO_BYTES, 1, 2},
    [BINARY] = {"binary", NULL, FORM_BINARY, 1, 1},
    [CP1250] = {"cp1250", "CP1250", FORM_ONE_BYTE, 1, 1},
    [CP1251] = {"cp1251", "CP1251", FORM_ONE_BYTE, 1, 1},
    [CP1256] = {"cp1256", "CP1256", FORM_ONE_BYTE, 1, 1},
    [CP1257] = {"cp1257", "CP1257", FORM_ONE_BYTE, 1, 1},
    [CP850] = {"cp850", "CP850", FORM_ONE_BYTE, 1, 1},
    [CP852] = {"cp852", "CP852", FORM_ONE_BYTE, 1, 1},
    [CP866] = {"cp866", "CP866", FORM_ONE_BYTE, 1, 1},
    [CP932] = {"cp932", "CP932", FORM_SJIS, 1, 2},
    [DEC8] = {"dec8", "DEC-MCS", FORM_ONE_BYTE, 1, 1},
    [EUCJPMS] = {"eucjpms", "EUC-JP-MS", FORM_EUC_JP, 1, 3},
    [EUCKR] = {"euckr", "CP949", FORM_TWO_BYTES, 1, 2},
    [GB18030] = {"gb18030", "GB18030", FORM_GB18030, 1, 4},
    [GB2312] = {"gb2312", "GB2312", FORM_TWO_BYTES, 1, 2},
    [GBK] = {"gbk", "GBK", FORM_TWO_BYTES, 1, 2},
    [GEOSTD8] = {"geostd8", "GEORGIAN-PS", FORM_ONE_BYTE, 1, 1},
    [GREEK] = {"greek", "ISO-8859-7", FORM_ONE_BYTE, 1, 1},
    [HEBREW] = {"hebrew", "ISO-8859-8", FORM_ONE_BYTE, 1, 1},
    [HP8] = {"hp8", "HP-ROMAN8", FORM_ONE_BYTE, 1, 1},
    [KEYBCS2] = {"keybcs2", "CP437", FORM_ONE_BYTE, 1, 1},
    [KOI8R] = {"koi8r", "KOI8-R", FORM_ONE_BYTE, 1, 1},
    [KOI8U] = {"koi8u", "KOI8-U", FORM_ONE_BYTE, 1, 1},
    [LATIN1] = {"latin1", "CP1252", FORM_ONE_BYTE, 1, 1},
    [LATIN2] = {"latin2", "ISO-8859-2", FORM_ONE_BYTE, 1, 1},
    [LATIN5] = {"latin5", "ISO-8859-9", FORM_ONE_BYTE, 1, 1},
    [LATIN7] = {"latin7", "ISO-8859-13", FORM_ONE_BYTE, 1, 1},
    [MACCE] = {"macce", "MAC-CENTRALEUROPE", FORM_ONE_BYTE, 1, 1},
    [MACROMAN] = {"macroman", "MACINTOSH", FORM_ONE_BYTE, 1, 1},
    [SJIS] = {"sjis", "SJIS", FORM_SJIS, 1, 2},
    [SWE7] = {"swe7", "SEN_850200_C", FORM_ONE_BYTE, 1, 1},
    [TIS620] = {"tis620", "TIS-620", FORM_ONE_BYTE, 1, 1},
    [UCS2] = {"ucs2", NULL, FORM_UCS2, 2, 2},
    [UJIS] = {"ujis", "EUC-JP", FORM_EUC_JP, 1, 3},
    [UTF16] = {"utf16", NULL, FORM_UTF16, 2, 4},
    [UTF16LE] = {"utf16le", NULL, FORM_UTF16LE, 2, 4},
    [UTF32] = {"utf32", NULL, FORM_UTF32, 4, 4},
    [UTF8MB3] = {"utf8mb3", NULL, FORM_UTF8, 1, 3},
    [UTF8MB4] = {"utf8mb4", NULL, FORM_UTF8, 1, 4},
};

struct collation {
    enum charset_number charset;
    const char *rest; /* of its name, after the character set */
};

/* Those whose ids follow no rule. */
// clang-format off
static const struct collation listed[] = {
    [1] = {BIG5, "_chinese_ci"}, [2] = {LATIN2, "_czech_cs"}, [3] = {DEC8, "_swedish_ci"},
    [4] = {CP850, "_general_ci"}, [5] = {LATIN1, "_german1_ci"}, [6] = {HP8, "_english_ci"},
    [7] = {KOI8R, "_general_ci"}, [8] = {LATIN1, "_swedish_ci"}, [9] = {LATIN2, "_general_ci"},
    [10] = {SWE7, "_swedish_ci"}, [11] = {ASCII, "_general_ci"}, [12] = {UJIS, "_japanese_ci"},
    [13] = {SJIS, "_japanese_ci"}, [14] = {CP1251, "_bulgarian_ci"}, [15] = {LATIN1, "_danish_ci"},
    [16] = {HEBREW, "_general_ci"}, [18] = {TIS620, "_thai_ci"}, [19] = {EUCKR, "_korean_ci"},
    [20] = {LATIN7, "_estonian_cs"}, [21] = {LATIN2, "_hungarian_ci"},
    [22] = {KOI8U, "_general_ci"}, [23] = {CP1251, "_ukrainian_ci"}, [24] = {GB2312, "_chinese_ci"},
    [25] = {GREEK, "_general_ci"}, [26] = {CP1250, "_general_ci"}, [27] = {LATIN2, "_croatian_ci"},
    [28] = {GBK, "_chinese_ci"}, [29] = {CP1257, "_lithuanian_ci"}, [30] = {LATIN5, "_turkish_ci"},
    [31] = {LATIN1, "_german2_ci"}, [32] = {ARMSCII8, "_general_ci"},
    [33] = {UTF8MB3, "_general_ci"}, [34] = {CP1250, "_czech_cs"}, [35] = {UCS2, "_general_ci"},
    [36] = {CP866, "_general_ci"}, [37] = {KEYBCS2, "_general_ci"}, [38] = {MACCE, "_general_ci"},
    [39] = {MACROMAN, "_general_ci"}, [40] = {CP852, "_general_ci"}, [41] = {LATIN7, "_general_ci"},
    [42] = {LATIN7, "_general_cs"}, [43] = {MACCE, "_bin"}, [44] = {CP1250, "_croatian_ci"},
    [45] = {UTF8MB4, "_general_ci"}, [46] = {UTF8MB4, "_bin"}, [47] = {LATIN1, "_bin"},
    [48] = {LATIN1, "_general_ci"}, [49] = {LATIN1, "_general_cs"}, [50] = {CP1251, "_bin"},
    [51] = {CP1251, "_general_ci"}, [52] = {CP1251, "_general_cs"}, [53] = {MACROMAN, "_bin"},
    [54] = {UTF16, "_general_ci"}, [55] = {UTF16, "_bin"}, [56] = {UTF16LE, "_general_ci"},
    [57] = {CP1256, "_general_ci"}, [58] = {CP1257, "_bin"}, [59] = {CP1257, "_general_ci"},
    [60] = {UTF32, "_general_ci"}, [61] = {UTF32, "_bin"}, [62] = {UTF16LE, "_bin"},
    [63] = {BINARY, ""}, [64] = {ARMSCII8, "_bin"}, [65] = {ASCII, "_bin"}, [66] = {CP1250, "_bin"},
    [67] = {CP1256, "_bin"}, [68] = {CP866, "_bin"}, [69] = {DEC8, "_bin"}, [70] = {GREEK, "_bin"},
    [71] = {HEBREW, "_bin"}, [72] = {HP8, "_bin"}, [73] = {KEYBCS2, "_bin"}, [74] = {KOI8R, "_bin"},
    [75] = {KOI8U, "_bin"}, [76] = {UTF8MB3, "_tolower_ci"}, [77] = {LATIN2, "_bin"},
    [78] = {LATIN5, "_bin"}, [79] = {LATIN7, "_bin"}, [80] = {CP850, "_bin"},
    [81] = {CP852, "_bin"}, [82] = {SWE7, "_bin"}, [83] = {UTF8MB3, "_bin"}, [84] = {BIG5, "_bin"},
    [85] = {EUCKR, "_bin"}, [86] = {GB2312, "_bin"}, [87] = {GBK, "_bin"}, [88] = {SJIS, "_bin"},
    [89] = {TIS620, "_bin"}, [90] = {UCS2, "_bin"}, [91] = {UJIS, "_bin"},
    [92] = {GEOSTD8, "_general_ci"}, [93] = {GEOSTD8, "_bin"}, [94] = {LATIN1, "_spanish_ci"},
    [95] = {CP932, "_japanese_ci"}, [96] = {CP932, "_bin"}, [97] = {EUCJPMS, "_japanese_ci"},
    [98] = {EUCJPMS, "_bin"}, [99] = {CP1250, "_polish_ci"}, [159] = {UCS2, "_general_mysql500_ci"},
    [223] = {UTF8MB3, "_general_mysql500_ci"}, [248] = {GB18030, "_chinese_ci"},
    [249] = {GB18030, "_bin"}, [250] = {GB18030, "_unicode_520_ci"},
    [255] = {UTF8MB4, "_0900_ai_ci"}, [256] = {UTF8MB4, "_de_pb_0900_ai_ci"},
    [257] = {UTF8MB4, "_is_0900_ai_ci"}, [258] = {UTF8MB4, "_lv_0900_ai_ci"},
    [259] = {UTF8MB4, "_ro_0900_ai_ci"}, [260] = {UTF8MB4, "_sl_0900_ai_ci"},
    [261] = {UTF8MB4, "_pl_0900_ai_ci"}, [262] = {UTF8MB4, "_et_0900_ai_ci"},
    [263] = {UTF8MB4, "_es_0900_ai_ci"}, [264] = {UTF8MB4, "_sv_0900_ai_ci"},
    [265] = {UTF8MB4, "_tr_0900_ai_ci"}, [266] = {UTF8MB4, "_cs_0900_ai_ci"},
    [267] = {UTF8MB4, "_da_0900_ai_ci"}, [268] = {UTF8MB4, "_lt_0900_ai_ci"},
    [269] = {UTF8MB4, "_sk_0900_ai_ci"}, [270] = {UTF8MB4, "_es_trad_0900_ai_ci"},
    [271] = {UTF8MB4, "_la_0900_ai_ci"}, [273] = {UTF8MB4, "_eo_0900_ai_ci"},
    [274] = {UTF8MB4, "_hu_0900_ai_ci"}, [275] = {UTF8MB4, "_hr_0900_ai_ci"},
    [277] = {UTF8MB4, "_vi_0900_ai_ci"}, [278] = {UTF8MB4, "_0900_as_cs"},
    [279] = {UTF8MB4, "_de_pb_0900_as_cs"}, [280] = {UTF8MB4, "_is_0900_as_cs"},
    [281] = {UTF8MB4, "_lv_0900_as_cs"}, [282] = {UTF8MB4, "_ro_0900_as_cs"},
    [283] = {UTF8MB4, "_sl_0900_as_cs"}, [284] = {UTF8MB4, "_pl_0900_as_cs"},
    [285] = {UTF8MB4, "_et_0900_as_cs"}, [286] = {UTF8MB4, "_es_0900_as_cs"},
    [287] = {UTF8MB4, "_sv_0900_as_cs"}, [288] = {UTF8MB4, "_tr_0900_as_cs"},
    [289] = {UTF8MB4, "_cs_0900_as_cs"}, [290] = {UTF8MB4, "_da_0900_as_cs"},
    [291] = {UTF8MB4, "_lt_0900_as_cs"}, [292] = {UTF8MB4, "_sk_0900_as_cs"},
    [293] = {UTF8MB4, "_es_trad_0900_as_cs"}, [294] = {UTF8MB4, "_la_0900_as_cs"},
    [296] = {UTF8MB4, "_eo_0900_as_cs"}, [297] = {UTF8MB4, "_hu_0900_as_cs"},
    [298] = {UTF8MB4, "_hr_0900_as_cs"}, [300] = {UTF8MB4, "_vi_0900_as_cs"},
    [303] = {UTF8MB4, "_ja_0900_as_cs"}, [304] = {UTF8MB4, "_ja_0900_as_cs_ks"},
    [305] = {UTF8MB4, "_0900_as_ci"}, [306] = {UTF8MB4, "_ru_0900_ai_ci"},
    [307] = {UTF8MB4, "_ru_0900_as_cs"}, [308] = {UTF8MB4, "_zh_0900_as_cs"},
    [309] = {UTF8MB4, "_0900_bin"}, [310] = {UTF8MB4, "_nb_0900_ai_ci"},
    [311] = {UTF8MB4, "_nb_0900_as_cs"}, [312] = {UTF8MB4, "_nn_0900_ai_ci"},
    [313] = {UTF8MB4, "_nn_0900_as_cs"}, [314] = {UTF8MB4, "_sr_latn_0900_ai_ci"},
    [315] = {UTF8MB4, "_sr_latn_0900_as_cs"}, [316] = {UTF8MB4, "_bs_0900_ai_ci"},
    [317] = {UTF8MB4, "_bs_0900_as_cs"}, [318] = {UTF8MB4, "_bg_0900_ai_ci"},
    [319] = {UTF8MB4, "_bg_0900_as_cs"}, [320] = {UTF8MB4, "_gl_0900_ai_ci"},
    [321] = {UTF8MB4, "_gl_0900_as_cs"}, [322] = {UTF8MB4, "_mn_cyrl_0900_ai_ci"},
    [323] = {UTF8MB4, "_mn_cyrl_0900_as_cs"}, [576] = {UTF8MB3, "_croatian_ci"},
    [577] = {UTF8MB3, "_myanmar_ci"}, [578] = {UTF8MB3, "_thai_520_w2"},
    [579] = {UTF8MB3, "_general1400_as_ci"}, [608] = {UTF8MB4, "_croatian_ci"},
    [609] = {UTF8MB4, "_myanmar_ci"}, [610] = {UTF8MB4, "_thai_520_w2"},
    [611] = {UTF8MB4, "_general1400_as_ci"}, [640] = {UCS2, "_croatian_ci"},
    [641] = {UCS2, "_myanmar_ci"}, [642] = {UCS2, "_thai_520_w2"}, [672] = {UTF16, "_croatian_ci"},
    [673] = {UTF16, "_myanmar_ci"}, [674] = {UTF16, "_thai_520_w2"},
    [736] = {UTF32, "_croatian_ci"}, [737] = {UTF32, "_myanmar_ci"},
    [738] = {UTF32, "_thai_520_w2"},
};

/* Each Unicode character set has these in a row, twice. */
static const char *const languages[] = {
    "unicode", "icelandic", "latvian", "romanian", "slovenian", "polish", "estonian", "spanish",
    "swedish", "turkish", "czech", "danish", "lithuanian", "slovak", "spanish2", "roman", "persian",
    "esperanto", "hungarian", "sinhala", "german2", "croatian_mysql561", "unicode_520",
    "vietnamese",
};
// clang-format on

static const struct {
    enum charset_number charset;
    unsigned first_id;
} unicode_sets[] = {{UTF8MB3, 192}, {UTF8MB4, 224}, {UCS2, 128}, {UTF16, 101}, {UTF32, 160}};

enum {
    LANGUAGE_OLD_CROATIAN = 21,
    LANGUAGE_UNICODE_520 = 22,
    LANGUAGE_NEW_CROATIAN = 24, /* only among the UCA 14 ones, which lack the two above */

    NOPAD_FIRST = 1024, /* MariaDB's NO PAD twin of a collation has this added to its id */
    UCA1400_FIRST = 2048,
    UCA1400_PER_CHARSET = 256,
    UCA1400_PER_LANGUAGE = 8,
    UCA1400_NOPAD = 4,
    UCA1400_ACCENTS = 2,
    UCA1400_CASE = 1,
};

/* `name` may be NULL in these three. */
static const struct charset *find_uca1400(unsigned number, struct text *name)
{
    unsigned set = number / UCA1400_PER_CHARSET;
    unsigned language = number % UCA1400_PER_CHARSET / UCA1400_PER_LANGUAGE;
    if (set >= COUNT_OF(unicode_sets) || language > LANGUAGE_NEW_CROATIAN ||
        language == LANGUAGE_OLD_CROATIAN || language == LANGUAGE_UNICODE_520)
        return NULL;
    const struct charset *charset = &charsets[unicode_sets[set].charset];
    const char *word = language == LANGUAGE_NEW_CROATIAN ? "croatian" : languages[language];
    if (name)
        text_printf(name, "%s_uca1400%s%s%s_%s_%s", charset->name, language ? "_" : "",
                    language ? word : "", number & UCA1400_NOPAD ? "_nopad" : "",
                    number & UCA1400_ACCENTS ? "as" : "ai", number & UCA1400_CASE ? "cs" : "ci");
    return charset;
}

static const struct charset *find_padded(unsigned id, bool for_mysql, struct text *name)
{
    if (id < COUNT_OF(listed) && listed[id].rest) {
        if (name)
            text_printf(name, "%s%s", charsets[listed[id].charset].name, listed[id].rest);
        return &charsets[listed[id].charset];
    }
    for (size_t set = 0; set < COUNT_OF(unicode_sets); set++) {
        unsigned language = id - unicode_sets[set].first_id;
        if (language >= COUNT_OF(languages))
            continue;
        const struct charset *charset = &charsets[unicode_sets[set].charset];
        bool renamed = for_mysql && language == LANGUAGE_OLD_CROATIAN;
        if (name)
            text_printf(name, "%s_%s_ci", charset->name,
                        renamed ? "croatian" : languages[language]);
        return charset;
    }
    return NULL;
}

static const struct charset *find(unsigned id, bool for_mysql, struct text *name)
{
    if (id >= UCA1400_FIRST)
        return find_uca1400(id - UCA1400_FIRST, name);
    if (id == NOPAD_FIRST + COLLATION_BINARY)
        return NULL;
    const struct charset *charset = find_padded(id % NOPAD_FIRST, for_mysql, name);
    if (charset && name && id >= NOPAD_FIRST && !name->failed) {
        bool is_bin = name->bytes[name->size - 1] == 'n';
        name->size -= is_bin ? strlen("bin") : strlen("ci");
        text_put(name, is_bin ? "nopad_bin" : "nopad_ci");
    }
    return charset;
}

const struct charset *collation_charset(unsigned id)
{
    return find(id, false, NULL);
}

void collation_put_name(struct text *out, unsigned id, bool for_mysql)
{
    find(id, for_mysql, out);
}

const struct charset *charset_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(charsets); i++)
        if (strcmp(name, charsets[i].name) == 0)
            return &charsets[i];
    return strcmp(name, "utf8") == 0 ? &charsets[UTF8MB3] : NULL;
}
