/* Lets every command take a folder of backups in place of a chain. */
#pragma once

#include "cli/output/conclusion.h"

typedef void command_runner(const struct context *context, struct conclusion *result);

/* verify, for a chain or for all the backups of a folder. */
void verify_chain_or_folder(const struct context *context, const struct verify_request *request,
                            struct conclusion *result);

/* Runs the command on the chain that its paths stand for. `request` has the command line's paths,
 * keys and depth of check. */
void run_on_folders(const struct context *context, const struct verify_request *request,
                    command_runner *run, struct conclusion *result);
