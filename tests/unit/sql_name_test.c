#include <criterion/criterion.h>

#include "findings/sql_name.h"
#include "support/bytes.h"

Test(sql_name, decodes_file_names)
{
    static const char *const cases[][3] = {
        {"shop/na@0vve@0020@8868.ibd", "shop.naïve 表", "`shop`.`naïve 表`"},
        {"a@002db/t@002e1.ibd.delta", "a-b.t.1", "`a-b`.`t.1`"},
        {"shop/parts#P#p@0p.ibd", "shop.parts#P#pé", "`shop`.`parts`"},
        {"shop/a@0023P@0023b", "shop.a#P#b", "`shop`.`a#P#b`"},
        {"aux@@@/con@@@#P#p0.ibd", "aux.con#P#p0", "`aux`.`con`"},
        {"shop/#sql-alter-1.ibd", "shop.#sql-alter-1", "`shop`.`#sql-alter-1`"},
        {"shop/a@0060b`.frm", "shop.a`b`", "`shop`.`a``b```"},
        {"shop/@@A@a@", "shop.Ⓐａ", "`shop`.`Ⓐａ`"},
        {"shop/@0000@d800@zz@12@", "shop.@0000@d800@zz@12@", "`shop`.`@0000@d800@zz@12@`"},
        {"ibdata1", "ibdata1", "`ibdata1`"},
        {"", "", "``"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sql_name plain = sql_name(cases[i][0]);
        struct sql_name quoted = sql_name_quoted(cases[i][0]);
        cr_expect_str_eq(plain.text, cases[i][1]);
        cr_expect_str_eq(quoted.text, cases[i][2]);
    }
}

Test(sql_name, cuts_a_name_that_no_backup_can_hold)
{
    char path[PATH_MAX] = {0};
    memset(path, '`', sizeof path - 1);
    path[sizeof path / 2] = '/';
    struct sql_name name = sql_name_quoted(path);
    cr_expect_lt(strlen(name.text), sizeof name.text);
}
