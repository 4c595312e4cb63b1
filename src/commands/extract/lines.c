#include "commands/extract/lines.h"

#include "support/workers.h"

/* Small enough that its text, at a few times this, usually fits a buffer. */
enum { RANGE_BYTES = 256 * 1024, BUFFER_MIN = 32 * 1024, BUFFER_MAX = 2 * MIB };

struct turns {
    struct extraction *extraction;
    struct sink *sink;
    const struct table *table;
    const struct table_part *part;
    const struct line_style *style;
    struct line_counts *counts;
    struct scan_plan plan;
    size_t buffer_size;
    struct lines *lines; /* one for each thread */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t turn;   /* the range that may write */
    size_t failed; /* the lowest range that did, or SIZE_MAX */
};

/* The error does not get out: workers_run() returns that of the lowest range. */
static bool wait_for_turn(const struct lines *lines, struct error *err)
{
    struct turns *turns = lines->turns;
    pthread_mutex_lock(&turns->lock);
    while (turns->turn < lines->range && turns->failed > lines->range)
        pthread_cond_wait(&turns->changed, &turns->lock);
    bool ok = turns->failed > lines->range;
    pthread_mutex_unlock(&turns->lock);
    return ok || error_set(err, CODE_IO, "an earlier range failed");
}

static bool write_out(struct lines *lines, struct error *err)
{
    lines->written += lines->out.size;
    return wait_for_turn(lines, err) && sink_drain(lines->turns->sink, &lines->out, err);
}

bool lines_drain(struct lines *lines, struct error *err)
{
    return lines->out.size < lines->turns->buffer_size ? text_ok(&lines->out, err)
                                                       : write_out(lines, err);
}

static bool drain_value(void *context, struct text *out, struct error *err)
{
    (void)out;
    return lines_drain(context, err);
}

static bool take_row(void *context, const struct stored_row *row, struct error *err)
{
    struct lines *lines = context;
    return lines->turns->style->row(lines, row, err) && lines_drain(lines, err);
}

static bool take_loss(void *context, const struct row_loss *loss, struct error *err)
{
    const struct turns *turns = ((struct lines *)context)->turns;
    return extraction_report_loss(turns->extraction, turns->table, turns->part, loss, err);
}

static bool print_range(void *context, unsigned worker, size_t range, struct error *err)
{
    struct turns *turns = context;
    struct lines *lines = &turns->lines[worker];
    struct view_reader *reader = &turns->extraction->readers[worker];
    const struct space *space = turns->part->stored.space;
    *lines = (struct lines){
        .context = turns->style->context,
        .part = turns->part,
        .printer = {turns->style->values, reader, space, drain_value, lines,
                    lines->printer.recoders, lines->printer.whole},
        .out = lines->out,
        .scratch = lines->scratch,
        .turns = turns,
        .range = range,
    };

    bool ok = scan_rows(&turns->plan, range, reader,
                        &(struct row_visitor){take_row, take_loss, lines}, err);
    if (ok && turns->style->end_range)
        turns->style->end_range(lines);
    ok = ok && write_out(lines, err);

    pthread_mutex_lock(&turns->lock);
    if (ok) {
        turns->turn++;
        turns->counts->rows += lines->rows;
        turns->counts->skipped += lines->skipped;
    } else {
        turns->failed = min_u64(turns->failed, range);
    }
    pthread_cond_broadcast(&turns->changed);
    pthread_mutex_unlock(&turns->lock);
    progress_advance(turns->extraction->context,
                     (uint64_t)space->size * space->format.physical_size / turns->plan.range_count);
    return ok;
}

static uint64_t table_bytes(const struct table *table)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < table->part_count; i++) {
        const struct space *space = table->parts[i].stored.space;
        bytes += (uint64_t)space->size * space->format.physical_size;
    }
    return bytes;
}

bool lines_write(struct extraction *extraction, struct sink *sink, const struct table *table,
                 const struct line_style *style, struct line_counts *counts, struct error *err)
{
    const struct context *context = extraction->context;
    struct turns turns = {
        .extraction = extraction,
        .sink = sink,
        .table = table,
        .style = style,
        .counts = counts,
        /* The log's index may have half of the budget, and a buffer grows by doubling. */
        .buffer_size =
            min_u64(max_u64(context->memory / 16 / context->threads, BUFFER_MIN), BUFFER_MAX),
        .lines = calloc(context->threads, sizeof *turns.lines),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .failed = SIZE_MAX,
    };
    if (!turns.lines)
        return error_no_memory(err);

    progress_begin(context, "reading rows", table_bytes(table));
    bool ok = true;
    for (uint32_t i = 0; ok && i < table->part_count; i++) {
        turns.part = &table->parts[i];
        turns.turn = 0;
        ok = extraction_plan(extraction, turns.part, RANGE_BYTES, &turns.plan, err) &&
             workers_run(context->threads, turns.plan.range_count, print_range, &turns, err);
        scan_plan_free(&turns.plan);
        if (!ok && turns.part->partition && error_is_damage(err))
            error_prefix(err, "partition %s", turns.part->partition->name);
    }
    for (struct lines *lines = turns.lines; lines < turns.lines + context->threads; lines++) {
        value_printer_free(&lines->printer);
        text_free(&lines->out);
        text_free(&lines->scratch);
    }
    free(turns.lines);
    return ok;
}
