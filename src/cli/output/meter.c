#include "cli/output/meter.h"

#include <jansson.h>
#include <sys/ioctl.h>
#include <time.h>

#include "support/bytes.h"
#include "support/units.h"

enum { BAR_WIDTH = 20, LINE_SIZE = 256, DEFAULT_COLUMNS = 80 };

static const long interval_ms[] = {[METER_BAR] = 200, [METER_LINES] = 10000, [METER_JSON] = 1000};

static void show_json(const struct meter *meter, uint64_t done, double seconds)
{
    json_t *line = json_pack("{ss sI so sf}", "phase", meter->phase, "bytes_done", (json_int_t)done,
                             "bytes_total",
                             meter->total ? json_integer((json_int_t)meter->total) : json_null(),
                             "seconds", (double)(uint64_t)(seconds * 1000) / 1000);
    if (json_dumpf(line, meter->out, JSON_REAL_PRECISION(9)) == 0)
        fputc('\n', meter->out);
    json_decref(line);
}

static void describe(const struct meter *meter, uint64_t done, double seconds, char *line)
{
    struct phrase rate = phrase_bytes(seconds > 0.001 ? (uint64_t)((double)done / seconds) : 0);
    if (!done) {
        snprintf(line, LINE_SIZE, "%s: %s", meter->phase, phrase_duration(seconds).text);
    } else if (!meter->total) {
        snprintf(line, LINE_SIZE, "%s: %s, %s/s", meter->phase, phrase_bytes(done).text, rate.text);
    } else if (done == meter->total) {
        snprintf(line, LINE_SIZE, "%s: all of %s, finishing, %s so far", meter->phase,
                 phrase_bytes(done).text, phrase_duration(seconds).text);
    } else {
        double part = (double)done / (double)meter->total;
        char bar[BAR_WIDTH + sizeof "[] "] = "";
        int filled = (int)(part * BAR_WIDTH);
        if (meter->style == METER_BAR)
            snprintf(bar, sizeof bar, "[%.*s%*s] ", filled, "####################",
                     BAR_WIDTH - filled, "");
        snprintf(line, LINE_SIZE, "%s: %s%d%% of %s, %s/s, %s left", meter->phase, bar,
                 (int)(part * 100), phrase_bytes(meter->total).text, rate.text,
                 phrase_duration(seconds / part - seconds).text);
    }
}

static int columns(FILE *out)
{
    struct winsize size;
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                     : DEFAULT_COLUMNS;
}

/* Opening a compressed backup can take hours, and only the spool tells how far it has got. */
static uint64_t bytes_done(struct meter *meter)
{
    uint64_t done = atomic_load_explicit(&meter->done, memory_order_relaxed);
    if (meter->opening)
        done = meter->spool->unpacked;
    return meter->total ? min_u64(done, meter->total) : done;
}

static void show(struct meter *meter)
{
    uint64_t done = bytes_done(meter);
    double seconds = steady_seconds() - meter->began;
    char line[LINE_SIZE];
    describe(meter, done, seconds, line);
    if (meter->style == METER_JSON)
        show_json(meter, done, seconds);
    else if (meter->style == METER_LINES)
        fprintf(meter->out, "%s\n", line);
    else
        fprintf(meter->out, "\r%.*s\033[K", columns(meter->out) - 1, line);
    meter->drawn = true;
    fflush(meter->out);
}

static void *keep_showing(void *context)
{
    struct meter *meter = context;
    pthread_mutex_lock(&meter->lock);
    while (!meter->stopping) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        long nanoseconds = until.tv_nsec + interval_ms[meter->style] % 1000 * 1000000;
        until.tv_sec += interval_ms[meter->style] / 1000 + nanoseconds / 1000000000;
        until.tv_nsec = nanoseconds % 1000000000;
        if (pthread_cond_timedwait(&meter->wake, &meter->lock, &until) != 0 && !meter->stopping)
            show(meter);
    }
    pthread_mutex_unlock(&meter->lock);
    return NULL;
}

static void begin(struct progress *progress, const char *phase, uint64_t total_bytes)
{
    struct meter *meter = (struct meter *)progress;
    pthread_mutex_lock(&meter->lock);
    snprintf(meter->phase, sizeof meter->phase, "%s", phase);
    meter->total = total_bytes;
    meter->opening = false;
    meter->began = steady_seconds();
    atomic_store_explicit(&meter->done, 0, memory_order_relaxed);
    if (meter->style == METER_JSON)
        show(meter);
    pthread_mutex_unlock(&meter->lock);
}

static void advance(struct progress *progress, uint64_t bytes)
{
    atomic_fetch_add_explicit(&((struct meter *)progress)->done, bytes, memory_order_relaxed);
}

bool meter_start(struct meter *meter, enum meter_style style, struct spool *spool, FILE *out)
{
    *meter = (struct meter){
        .progress = {begin, advance},
        .style = style,
        .out = out,
        .spool = spool,
        .opening = true,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .phase = "opening",
        .began = steady_seconds(),
    };
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&meter->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    if (pthread_create(&meter->thread, NULL, keep_showing, meter) == 0)
        return true;
    pthread_cond_destroy(&meter->wake);
    return false;
}

static void erase_bar(struct meter *meter)
{
    if (meter->style == METER_BAR && meter->drawn)
        fputs("\r\033[K", meter->out);
    fflush(meter->out);
}

void meter_pause(struct meter *meter)
{
    pthread_mutex_lock(&meter->lock);
    erase_bar(meter);
}

void meter_resume(struct meter *meter)
{
    pthread_mutex_unlock(&meter->lock);
}

void meter_stop(struct meter *meter)
{
    pthread_mutex_lock(&meter->lock);
    meter->stopping = true;
    pthread_cond_signal(&meter->wake);
    pthread_mutex_unlock(&meter->lock);
    pthread_join(meter->thread, NULL);
    pthread_cond_destroy(&meter->wake);
    erase_bar(meter);
}
