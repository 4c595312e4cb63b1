/* The rules that make it harmless to repeat a phase. */
#include <criterion/criterion.h>

#include "prepare/journal/plan.h"

static bool is_valid(struct plan *plan)
{
    struct error err;
    bool valid = plan_validate(plan, &err);
    plan_free(plan);
    return valid;
}

Test(plan, a_name_is_filled_only_in_a_later_phase_than_it_is_freed_in)
{
    for (int barriers = 0; barriers < 2; barriers++) {
        struct plan plan = {0};
        plan_move(&plan, "a", "parked");
        if (barriers)
            plan_barrier(&plan);
        plan_move(&plan, "b", "a");
        cr_expect_eq(is_valid(&plan), barriers == 1);
    }
}

Test(plan, no_patch_reads_a_file_that_a_patch_writes)
{
    static const char *const sources[] = {"pages", "table"};
    for (size_t i = 0; i < 2; i++) {
        struct plan plan = {0};
        struct extent extent = {sources[i], .size = 1, .backup = FROM_FOLDER};
        plan_add(&plan,
                 (struct step){STEP_PATCH, .path = "table", .extents = &extent, .extent_count = 1});
        cr_expect_eq(is_valid(&plan), i == 0);
    }
}
