/* The commands that check or write a chain, and what every command says of its own run. */
#pragma once

#include "check/verify.h"
#include "prepare/prepare.h"

struct sentence {
    char text[2 * PATH_MAX];
};

/* These add to the end of the sentence. */
void say(struct sentence *sentence, const char *format, ...) PRINTF_LIKE(2);
/* `prefix` as it is, then `word` in quotes if a shell needs them. */
void say_shell_word(struct sentence *sentence, const char *prefix, const char *word);
void say_point(struct sentence *sentence, const struct restore_point *point);
/* What a check that passed could not tell, if anything. */
void say_depth(struct sentence *sentence, const struct check_summary *checked,
               const struct report *report);

/* The report decides which of the two texts is shown. Neither has a full stop. */
struct summary {
    struct sentence if_good;
    const char *if_damaged; /* NULL for "Not restorable" */
    bool only_reads;        /* so it goes without saying that nothing was changed */
    bool describes;         /* its findings are its answer, and no failure */
    bool extracts;          /* it judged only the tables that it was asked for */
    bool dry_run;
    bool copied_all; /* it read every page that it did not clone, even with a quick check */
};

struct summary command_apply(const struct context *context, const struct prepare_request *request,
                             struct report *report, struct outcome *outcome);
struct summary command_restore(const struct context *context, const struct restore_request *request,
                               struct report *report, struct outcome *outcome);
struct summary command_verify(const struct context *context, const struct verify_request *request,
                              struct report *report, struct check_summary *checked);
