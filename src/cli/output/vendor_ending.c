#include "cli/output/vendor_ending.h"

#include <inttypes.h>

#include "support/printable.h"

void print_vendor_ending(const struct conclusion *result, FILE *out)
{
    const struct commit_position *commit = &result->outcome.checked.commit;
    bool prepared = result->invocation->command == COMMAND_APPLY;
    if (prepared && *commit->binlog_file) {
        fputs("xbprepare: Last binlog file ", out);
        printable_put(commit->binlog_file, out);
        fprintf(out, ", position %" PRIu64 "\n", commit->binlog_position);
    }
    if (prepared && *commit->galera)
        fprintf(out, "xbprepare: Recovered WSREP position: %s%s%s\n", commit->galera,
                *commit->galera_domain ? " domain_id: " : "", commit->galera_domain);
    fputs("xbprepare: completed OK!\n", out);
}
