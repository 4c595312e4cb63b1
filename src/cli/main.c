#include <signal.h>

#include "cli/cli.h"

int main(int argc, char **argv)
{
    /* A file size limit or a closed pipe then fails a write, which is reported like any other. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    /* Reports are written in small pieces, and flushed when whole. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);

    struct cli_environment environment = {.fs = fs_system(), .out = stdout, .err = stderr};
    return cli_main(argc, (const char *const *)argv, &environment);
}
