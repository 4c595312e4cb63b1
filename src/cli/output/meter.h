/* Shows progress. Workers only add to a counter; a thread of its own does the showing, so that a
 * long sync still has a running clock. */
#pragma once

#include <stdatomic.h>
#include <stdio.h>

#include "support/context.h"

enum meter_style { METER_BAR, METER_LINES, METER_JSON };

struct meter {
    struct progress progress; /* for the context */
    enum meter_style style;
    FILE *out;
    struct spool *spool;
    _Atomic uint64_t done;

    pthread_t thread;
    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t wake;
    bool stopping;
    bool drawn;
    bool opening; /* no phase has begun */
    char phase[48];
    uint64_t total; /* 0 if unknown */
    double began;
};

/* False if there is no thread to be had; the run then goes without. */
bool meter_start(struct meter *meter, enum meter_style style, struct spool *spool, FILE *out);
/* Between these two the bar is off the screen, and others may print. */
void meter_pause(struct meter *meter);
void meter_resume(struct meter *meter);
/* Takes the bar off the screen. */
void meter_stop(struct meter *meter);
