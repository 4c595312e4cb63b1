#include "cli/machine.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/bytes.h"
#include "support/path.h"
#include "support/workers.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define UNLIMITED UINT64_MAX
#define MEMORY_FLOOR (UINT64_C(16) << 20)
#define MEMORY_GUESS (UINT64_C(1) << 30)

enum { FILES_PER_THREAD = 3, FILES_RESERVED = 16, TEXT_MAX = 64 * 1024, DEFAULT_PERIOD = 100000 };
enum { DISK_THREADS = 16, MEMORY_PER_THREAD = 16 * MIB };

/* NULL if it cannot be read. The caller frees it. */
static char *read_text(const struct fs *fs, const char *folder, const char *name)
{
    struct path path;
    struct error ignored;
    uint8_t *bytes;
    size_t size;
    bool ok = path_join(&path, folder, name, &ignored) &&
              fs_read_file(fs, path.text, TEXT_MAX, &bytes, &size, &ignored);
    return ok ? (char *)bytes : NULL;
}

/* The number after the first `label` in a file. "max" and -1 mean no limit. */
static uint64_t read_number(const struct fs *fs, const char *folder, const char *name,
                            const char *label)
{
    char *text = read_text(fs, folder, name);
    const char *at = text ? strstr(text, label) : NULL;
    long long number = at ? strtoll(at + strlen(label), NULL, 10) : 0;
    free(text);
    return number > 0 ? (uint64_t)number : UNLIMITED;
}

typedef uint64_t limit_reader(const struct fs *fs, const char *folder);

static uint64_t memory_limit(const struct fs *fs, const char *folder)
{
    return min_u64(min_u64(read_number(fs, folder, "memory.max", ""),
                           read_number(fs, folder, "memory.high", "")),
                   read_number(fs, folder, "memory.limit_in_bytes", ""));
}

static uint64_t processor_limit(const struct fs *fs, const char *folder)
{
    uint64_t quota = min_u64(read_number(fs, folder, "cpu.max", ""),
                             read_number(fs, folder, "cpu.cfs_quota_us", ""));
    if (quota == UNLIMITED)
        return UNLIMITED;
    uint64_t period = min_u64(read_number(fs, folder, "cpu.max", " "),
                              read_number(fs, folder, "cpu.cfs_period_us", ""));
    period = period == UNLIMITED ? DEFAULT_PERIOD : period;
    return (quota - 1) / period + 1;
}

/* A group is bound by each above it. In a container only the top one may be visible. */
static uint64_t lowest_up_from(const struct fs *fs, const char *controller, char *group,
                               limit_reader *read_limit)
{
    uint64_t lowest = UNLIMITED;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        struct path folder;
        struct error ignored;
        if (path_format(&folder, &ignored, CGROUP_ROOT "%s%s%s", *controller ? "/" : "", controller,
                        group))
            lowest = min_u64(lowest, read_limit(fs, folder.text));
    }
    return lowest;
}

static bool names_controller(char *list, const char *controller)
{
    for (const char *name; (name = strsep(&list, ","));)
        if (same_text(name, controller))
            return true;
    return false;
}

/* The lines are "ID:CONTROLLERS:PATH", with no controllers in version 2. */
static uint64_t cgroup_limit(const struct fs *fs, const char *controller, limit_reader *read_limit)
{
    uint64_t lowest = UNLIMITED;
    char *text = read_text(fs, "/proc/self", "cgroup");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line)
            continue;
        bool unified = !*controllers;
        if (unified || names_controller(controllers, controller))
            lowest =
                min_u64(lowest, lowest_up_from(fs, unified ? "" : controller, line, read_limit));
    }
    free(text);
    return lowest;
}

static uint64_t process_limit(int resource)
{
    struct rlimit limit;
    bool limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return limited ? limit.rlim_cur : UNLIMITED;
}

static uint64_t processors(const struct fs *fs)
{
    cpu_set_t mask;
    long count = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                               : sysconf(_SC_NPROCESSORS_ONLN);
    return min_u64(count > 0 ? (uint64_t)count : 1, cgroup_limit(fs, "cpu", processor_limit));
}

/* A thread has one read under way at a time, and a disk needs many to reach its speed. Each thread
 * takes far more address space than memory, so a limit on that rules out the extra ones. */
static uint64_t threads_for_the_disk(uint64_t memory)
{
    return process_limit(RLIMIT_AS) == UNLIMITED ? min_u64(DISK_THREADS, memory / MEMORY_PER_THREAD)
                                                 : 0;
}

unsigned machine_threads(const struct fs *fs, unsigned wanted, uint64_t memory)
{
    uint64_t files = process_limit(RLIMIT_NOFILE);
    uint64_t room = files > FILES_RESERVED ? (files - FILES_RESERVED) / FILES_PER_THREAD : 0;
    uint64_t threads = wanted ? wanted : max_u64(processors(fs), threads_for_the_disk(memory));
    return (unsigned)max_u64(min_u64(threads, min_u64(room, WORKERS_MAX)), 1);
}

uint64_t machine_memory(const struct fs *fs)
{
    uint64_t kib = read_number(fs, "/proc", "meminfo", "MemAvailable:");
    uint64_t available = kib > UNLIMITED / 1024 ? MEMORY_GUESS : kib * 1024;
    available = min_u64(available, cgroup_limit(fs, "memory", memory_limit));
    available = min_u64(available, min_u64(process_limit(RLIMIT_AS), process_limit(RLIMIT_DATA)));
    return max_u64(available / 2, MEMORY_FLOOR);
}
