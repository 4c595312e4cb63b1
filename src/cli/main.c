#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/args/commands.h"
#include "cli/cli.h"

/* If one were closed, a tablespace could get its number, and then our messages. */
static bool fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
            return false;
    return true;
}

int main(int argc, char **argv)
{
    if (!fill_standard_descriptors())
        return EXIT_SURROUNDINGS;
    /* A file size limit or a closed pipe then fails a write, which is reported like any other. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    /* Reports are written in small pieces, and flushed when whole. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);

    struct cli_environment environment = {.fs = fs_system(), .out = stdout, .err = stderr};
    return cli_main(argc, (const char *const *)argv, &environment);
}
