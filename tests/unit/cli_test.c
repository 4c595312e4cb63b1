#include <criterion/criterion.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/args/invocation.h"
#include "cli/machine.h"
#include "cli/output/meter.h"
#include "helpers/scratch.h"
#include "support/bytes.h"
#include "support/path.h"
#include "support/printable.h"
#include "support/units.h"

TestSuite(cli, .fini = scratch_remove);

/* A machine whose /etc, /proc and /sys are in the test's folder. */
static int64_t call_in_scratch(const struct fs *fs, const struct fs_call *call)
{
    (void)fs;
    struct fs_call moved = *call;
    if (call->path)
        moved.path = scratch_path("%s", call->path);
    return fs_system()->call(fs_system(), &moved);
}

static const struct fs machine = {call_in_scratch};

static void put_file(const char *path, const char *text)
{
    disk_write_text(scratch_path("%s", path), text);
}

Test(cli, memory_is_half_of_what_the_machine_has)
{
    put_file("proc/meminfo", "MemTotal: 9999999 kB\nMemAvailable:    4194304 kB\n");
    cr_expect_eq(machine_memory(&machine), UINT64_C(2048) * MIB);
}

Test(cli, the_tightest_cgroup_above_us_counts)
{
    put_file("proc/meminfo", "MemAvailable: 4194304 kB\n");
    put_file("proc/self/cgroup", "0::/jobs/verify\n");
    put_file("sys/fs/cgroup/jobs/verify/memory.max", "max\n");
    put_file("sys/fs/cgroup/jobs/verify/cpu.max", "max 100000\n");
    put_file("sys/fs/cgroup/jobs/memory.max", "268435456\n");
    put_file("sys/fs/cgroup/jobs/cpu.max", "25000 50000\n");
    cr_expect_eq(machine_memory(&machine), 128 * MIB);
    cr_expect_eq(machine_threads(&machine, 0, MIB), 1);
    cr_expect_eq(machine_threads(&machine, 5, MIB), 5);
}

Test(cli, a_container_sees_its_version_1_cgroup_at_the_top)
{
    put_file("proc/meminfo", "MemAvailable: 4194304 kB\n");
    put_file("proc/self/cgroup", "5:cpuset:/x\n4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n");
    put_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "134217728\n");
    put_file("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
    put_file("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    cr_expect_eq(machine_memory(&machine), 64 * MIB);
    cr_expect_eq(machine_threads(&machine, 0, MIB), 1);
}

Test(cli, threads_for_the_disk_follow_the_memory_budget)
{
    put_file("proc/self/cgroup", "0::/\n");
    put_file("sys/fs/cgroup/cpu.max", "100000 100000\n");
    cr_expect_eq(machine_threads(&machine, 0, 4 * GIB), 16);
    cr_expect_eq(machine_threads(&machine, 0, 64 * MIB), 4);
    cr_expect_eq(machine_threads(&machine, 2, 4 * GIB), 2);

    struct rlimit limit = {RLIM_INFINITY - 1, RLIM_INFINITY};
    cr_assert_eq(setrlimit(RLIMIT_AS, &limit), 0);
    cr_expect_eq(machine_threads(&machine, 0, 4 * GIB), 1);
}

Test(cli, sizes_take_the_usual_units)
{
    static const struct {
        const char *text;
        uint64_t mib;
    } sizes[] = {{"1048576", 1}, {"2048k", 2}, {"512MB", 512}, {"4GiB", 4096}, {"1T", 1048576}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *words[] = {"xbprepare", "verify", "--use-memory", sizes[i].text};
        struct invocation invocation;
        struct error err;
        cr_expect(invocation_parse(&invocation, COUNT_OF(words), words, &machine, NULL, &err));
        cr_expect_eq(invocation.memory, sizes[i].mib * MIB, "%s", sizes[i].text);
        invocation_free(&invocation);
    }
}

Test(cli, numbers_are_easy_to_read)
{
    cr_expect_str_eq(scratch_text("%s", phrase_count(133441).text), "133,441");
    cr_expect_str_eq(scratch_text("%s", phrase_bytes(1).text), "1 byte");
    cr_expect_str_eq(scratch_text("%s", phrase_bytes(UINT64_C(1536) * MIB).text), "1.5 GiB");
    cr_expect_str_eq(scratch_text("%s", phrase_bytes(UINT64_MAX).text), "16 EiB");
    cr_expect_str_eq(scratch_text("%s", phrase_duration(3725).text), "1 h 2 min");
}

Test(cli, the_bar_has_the_rate_and_the_time_left)
{
    const char *path = scratch_path("terminal");
    FILE *out = fopen(path, "w");
    struct meter meter;
    cr_assert(out && meter_start(&meter, METER_BAR, scratch_context()->spool, out));
    meter.progress.begin(&meter.progress, "writing", UINT64_C(400) * MIB);
    meter.progress.advance(&meter.progress, UINT64_C(100) * MIB);
    while (!strstr((char *)disk_read(path, NULL), "%"))
        usleep(50000);
    meter_stop(&meter);
    fclose(out);

    const char *shown = (char *)disk_read(path, NULL);
    cr_expect(strstr(shown, "\rwriting: [#####               ] 25% of 400 MiB, "), "%s", shown);
    cr_expect(strstr(shown, "iB/s, ") && ends_with(shown, " s left\033[K\r\033[K"), "%s", shown);
}

Test(cli, only_plain_text_reaches_a_terminal_and_only_utf_8_reaches_json)
{
    static const char *const cases[][3] = {
        {"naïve 表 \xf0\x9f\x98\x80", "naïve 表 \xf0\x9f\x98\x80", "naïve 表 \xf0\x9f\x98\x80"},
        {"\033[0m\n\x7f", "\\x1b[0m\\x0a\\x7f", "\033[0m\n\x7f"},
        {"\xc2\x9b\xe2\x80\x8f", "\\xc2\\x9b\\xe2\\x80\\x8f", "\xc2\x9b\xe2\x80\x8f"},
        {"\xc0\xaf", "\\xc0\\xaf", "\\xc0\\xaf"},                             /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80"},               /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\\xf4\\x90\\x80\\x80"}, /* too high */
        {"cut\xe8\xa1", "cut\\xe8\\xa1", "cut\\xe8\\xa1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char shown[64] = "";
        FILE *out = fmemopen(shown, sizeof shown, "w");
        cr_assert_not_null(out);
        printable_put(cases[i][0], out);
        fclose(out);
        cr_expect_str_eq(shown, cases[i][1]);
        json_t *string = printable_json(cases[i][0]);
        cr_expect_str_eq(json_string_value(string), cases[i][2]);
        json_decref(string);
    }
}
