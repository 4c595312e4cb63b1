/* Aria's control file. A server recovers Aria tables by itself, if this names the last log. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "meta/names.h"
#include "store/store.h"

enum { ARIA_CONTROL_MAX = 512, ARIA_UUID_SIZE = 16, ARIA_PAGE_SIZE = 8192 };

/* With --compress, a log that was finished during the backup is this much too long. */
enum { ARIA_STRAY_BYTES = 7 };

struct aria_control {
    uint8_t bytes[ARIA_CONTROL_MAX];
    size_t size;
    uint8_t uuid[ARIA_UUID_SIZE];
    uint32_t checkpoint_log; /* 0 if there is no checkpoint yet */
    uint32_t checkpoint_offset;
    uint32_t last_log;
};

/* Fails with CODE_ARIA_LOG. */
bool aria_control_parse(const uint8_t *bytes, size_t size, struct aria_control *out,
                        struct error *err);
void aria_control_set_last_log(struct aria_control *control, uint32_t number);

/* What a log's first page says. All is 0 for a file that does not begin as a log does. */
struct aria_log_head {
    uint64_t created; /* a time */
    bool finished;    /* the server went on to the next log */
};

bool aria_log_read_head(const struct source *source, struct aria_log_head *out, struct error *err);

/* Whether the server wrote log `later` after log `number`. One that it left behind when its logs
 * were reset can have any number. */
bool aria_log_is_later(const struct store *store, uint32_t number, uint32_t later, bool *out,
                       struct error *err);
