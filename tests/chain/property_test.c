/* Flips, zeroes or cuts a random part of a random file, or removes it. Then either the chain is
 * refused and left as it was, or every InnoDB page in use is as in the clean result.
 *
 * PROPERTY_FIRST and PROPERTY_COUNT choose the seeds. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>

#include "helpers/command.h"
#include "helpers/scratch.h"
#include "helpers/sim_disk.h"
#include "support/bytes.h"
#include "support/path.h"

enum { PAGE = 16384, SECTOR = 512, AT_TYPE = 24, AT_SIZE = 46 };

static struct property {
    const char *words;
    const char *keys;
    bool has_old_checksums;
    struct sim_tree *origin;
    struct sim_disk *clean;
    VEC(const char *) files;   /* that may be harmed */
    VEC(const char *) results; /* the clean result's tablespace files */
    uint64_t state;
    char harm[700];
} property;

static void end(void)
{
    if (property.clean) {
        sim_disk_free(property.clean);
        sim_tree_free(property.origin);
    }
    vec_free(&property.files);
    vec_free(&property.results);
    scratch_remove();
}

TestSuite(property, .fini = end);

static uint64_t below(uint64_t limit)
{
    property.state += UINT64_C(0x9e3779b97f4a7c15);
    return limit ? mix_u64(property.state) % limit : 0;
}

static bool is_tablespace(const char *path)
{
    return ends_with(path, ".ibd") || ends_with(path, "/ibdata1");
}

/* The server's own tables would crowd out the files that matter. */
static bool is_worth_harming(const char *path)
{
    return strstr(path, ".ibd") || !(strstr(path, "/mysql/") || strstr(path, "/sys/") ||
                                     strstr(path, "/performance_schema/") ||
                                     ends_with(path, ".frm") || ends_with(path, ".log"));
}

static void list_files(const struct sim_tree *tree, const char *path)
{
    const struct sim_node *node = &tree->nodes.items[sim_tree_find(tree, path)];
    vec_each (entry, &node->entries)
        list_files(tree, scratch_text("%s/%s", path, entry->name));
    if (tree == property.origin && node->size && is_worth_harming(path))
        cr_assert(vec_push(&property.files, path));
    if (tree != property.origin && is_tablespace(path))
        cr_assert(vec_push(&property.results, path));
}

/* Most of a large file is empty, and most that matters in a page is at its start. */
static uint64_t choose_offset(uint32_t file, uint64_t size)
{
    uint64_t offset = below(size);
    for (int tries = 0; tries < 20; tries++) {
        uint8_t bytes[64] = {0};
        sim_tree_read(property.origin, file, bytes, sizeof bytes, offset / PAGE * PAGE);
        if (!all_zero(bytes, sizeof bytes))
            break;
        offset = below(size);
    }
    return below(3) ? offset : min_u64(offset / PAGE * PAGE + below(128), size - 1);
}

static struct sim_tree *harmed_chain(void)
{
    const char *path = property.files.items[below(property.files.count)];
    struct sim_change change = {.kind = SIM_WRITE, .node = sim_tree_find(property.origin, path)};
    uint64_t size = property.origin->nodes.items[change.node].size;
    uint64_t units[] = {1, SECTOR, PAGE};
    uint64_t unit = units[below(COUNT_OF(units))];
    uint8_t byte = 0;
    struct path folder;
    const char *verb = "zeroed";

    change.offset = choose_offset(change.node, size);
    switch (below(7)) {
    case 0:
    case 1:
        verb = "flipped a bit of";
        sim_tree_read(property.origin, change.node, &byte, 1, change.offset);
        byte ^= (uint8_t)(1 << below(8));
        change.bytes = &byte;
        change.size = 1;
        break;
    case 2:
    case 3:
        change.offset -= change.offset % unit;
        change.size = min_u64(unit * (1 + below(4)), size - change.offset);
        break;
    case 4:
        verb = "removed";
        path_parent(&folder, path);
        change.kind = SIM_MOVE;
        change.from =
            (struct sim_name){sim_tree_find(property.origin, folder.text), path_name(path)};
        break;
    default:
        verb = "cut";
        change.kind = SIM_RESIZE;
        change.size = change.offset -= change.offset % unit;
    }
    snprintf(property.harm, sizeof property.harm, "%s %s at byte %" PRIu64 " (size %" PRIu64 ")",
             verb, path + 1, change.offset, change.size);
    struct sim_tree *tree = sim_tree_copy(property.origin);
    sim_tree_apply(tree, &change);
    return tree;
}

/* By the extent descriptors in page 0, which cover every page of files as small as these. */
static bool is_in_use(const uint8_t *first_page, const char *path, uint32_t page)
{
    enum { AT_FREE_LIMIT = 50, AT_EXTENTS = 150, EXTENT_SIZE = 40, AT_BITS = 24, EXTENT = 64 };
    bool is_doublewrite = ends_with(path, "ibdata1") && page >= EXTENT && page < 3 * EXTENT;
    if (is_doublewrite || (page > 0 && page >= get_be32(first_page + AT_FREE_LIMIT)))
        return false;
    const uint8_t *bits = first_page + AT_EXTENTS + page / EXTENT * EXTENT_SIZE + AT_BITS;
    return !(bits[page % EXTENT / 4] >> (page % 4 * 2) & 1);
}

static void read_page(const struct sim_tree *tree, uint32_t file, uint32_t page, uint8_t *bytes)
{
    enum { AT_UNSUMMED = 26, UNSUMMED_SIZE = 8, WITH_SPACE_ID = 12 };
    bool is_system = file == sim_tree_find(tree, "base/ibdata1");
    memset(bytes, 0, PAGE);
    sim_tree_read(tree, file, bytes, PAGE, (uint64_t)page * PAGE);
    /* The older checksums leave out these bytes, which an unencrypted page does not use.
     * In the system tablespace, nor does a server look at the space id after them. */
    if (property.has_old_checksums)
        memset(bytes + AT_UNSUMMED, 0, is_system ? WITH_SPACE_ID : UNSUMMED_SIZE);
}

/* NULL if there is none. */
static const char *difference_in_use(const struct sim_tree *tree)
{
    const struct sim_tree *clean = property.clean->now;
    uint8_t first[PAGE], expected[PAGE], found[PAGE];
    vec_each (path, &property.results) {
        if (!*sim_tree_compare(clean, tree, *path, NULL).text)
            continue;
        uint32_t model = sim_tree_find(clean, *path);
        uint32_t file = sim_tree_find(tree, *path);
        read_page(clean, model, 0, first);
        if (file == SIM_NONE || tree->nodes.items[file].size / PAGE < get_be32(first + AT_SIZE))
            return scratch_text("%s is missing or short", *path);
        for (uint32_t page = 0; page < clean->nodes.items[model].size / PAGE; page++) {
            read_page(clean, model, page, expected);
            read_page(tree, file, page, found);
            /* The doublewrite area comes with 32 pages that are allocated and never used. */
            bool is_blank = ends_with(*path, "ibdata1") && get_be16(expected + AT_TYPE) == 0;
            if (is_in_use(first, *path, page) && !is_blank && memcmp(expected, found, PAGE) != 0)
                return scratch_text("page %" PRIu32 " of %s differs", page, *path);
        }
    }
    return *sim_tree_compare(clean, tree, "base/ib_logfile0", NULL).text ? "the log differs" : NULL;
}

static struct command run_on(struct sim_disk *disk, const char *command, const char *words)
{
    struct command run =
        command_run(&disk->fs, SIM_ROOT, "%s %s %s --threads 2", command, words, property.keys);
    command_free(&run);
    return run;
}

#define CHECK(condition, format, ...)                                                         \
    do {                                                                                      \
        if (!(condition))                                                                     \
            cr_expect_fail("seed %" PRIu64 " %s: " format, seed, property.harm, __VA_ARGS__); \
    } while (0)

/* A plain apply does not read every page, so it may leave the damage for verify to find. */
static bool is_refused(uint64_t seed)
{
    property.state = mix_u64(seed);
    struct sim_tree *tree = harmed_chain();
    struct sim_disk *disk = sim_disk_new(tree);
    struct command verify = run_on(disk, "verify", property.words);
    CHECK(verify.status != STATUS_USAGE && verify.status <= STATUS_SURROUNDINGS &&
              !strstr(verify.summary, "[io]"),
          "%s", verify.summary);

    bool full = seed % 2;
    struct command apply = run_on(disk, full ? "apply --verify" : "apply", property.words);
    const char *difference = apply.status == STATUS_GOOD ? difference_in_use(disk->now) : NULL;
    CHECK(apply.status == verify.status || (!full && apply.status == STATUS_GOOD), "%s\nbut %s",
          verify.summary, apply.summary);
    CHECK(!difference || verify.status != STATUS_GOOD, "%s, but %s", difference, verify.summary);
    if (apply.status != STATUS_GOOD) {
        struct sim_difference changed = sim_tree_compare(tree, disk->now, "", NULL);
        CHECK(!*changed.text, "%s, though %s", changed.text, apply.summary);
    } else {
        struct command after = run_on(disk, "verify", "@base");
        CHECK(!difference || after.status != STATUS_GOOD, "%s, but afterwards %s", difference,
              after.summary);
        CHECK(verify.status != STATUS_GOOD || after.status == STATUS_GOOD, "afterwards %s",
              after.summary);
    }
    sim_disk_free(disk);
    sim_tree_free(tree);
    return verify.status != STATUS_GOOD;
}

static void try_seeds(const char *fixture, bool is_older)
{
    property = (struct property){.words = "@base @inc1 @inc2",
                                 .keys = is_older ? "" : "--key-file @keys.txt",
                                 .has_old_checksums = is_older,
                                 .origin = sim_tree_load(fixture_path(fixture))};
    property.clean = sim_disk_new(property.origin);
    struct command run = run_on(property.clean, "apply --verify", property.words);
    cr_assert_eq(run.status, STATUS_GOOD, "%s", run.summary);
    list_files(property.origin, "/base");
    list_files(property.origin, "/inc1");
    list_files(property.origin, "/inc2");
    list_files(property.clean->now, "/base");

    uint64_t first = number_from_environment("PROPERTY_FIRST", 1);
    uint64_t count = number_from_environment("PROPERTY_COUNT", UNDER_A_SANITIZER ? 20 : 200);
    uint64_t refused = 0;
    for (uint64_t seed = first; seed < first + count; seed++)
        refused += is_refused(seed);
    printf("%s: %" PRIu64 " kinds of random damage, %" PRIu64 " refused\n", fixture, count,
           refused);
    fflush(stdout);
    cr_expect(count < 20 || (refused > 0 && refused < count),
              "the damage is too even to tell much");
}

Test(property, no_damage_to_a_10_11_chain_is_silent)
{
    try_seeds("10.11/small", false);
}

Test(property, no_damage_to_an_11_8_chain_is_silent)
{
    try_seeds("11.8/small", false);
}

Test(property, no_damage_to_a_10_5_chain_is_silent)
{
    try_seeds("10.5/small", false);
}

Test(property, no_damage_to_a_10_4_chain_is_silent)
{
    try_seeds("mariadb-10.4/rotate_during_inc", true);
}

Test(property, no_damage_to_an_xtrabackup_chain_is_silent)
{
    try_seeds("pxb-2.4/rotate_during_inc", true);
}
