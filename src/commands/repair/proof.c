/* The proofs that supply.h describes. Each witness's version of the page is tried in turn. */
#include <inttypes.h>
#include <stdio.h>

#include "commands/repair/page_recovery.h"

/* A key version or checksum, the page's number, its neighbours and its LSN. */
enum { HEADER_MARK_SIZE = PAGE_AT_TYPE };

enum { NO_VERSION, UNUSABLE, UNRELATED, TOO_NEW, UNBRIDGED, PROVEN };

struct attempt {
    struct supply *supply;
    uint32_t number;
    const uint8_t *damaged;
    uint64_t damaged_lsn; /* 0 if it does not tell */
    uint64_t stub_lsn;    /* of the page in the remains */
    int best;             /* the failure that came closest is the one to tell */

    /* The version being tried. It is in `supply->page`. */
    const struct witness *source;
    uint64_t known_lsn; /* it lacks no change that ends by this */
    bool has_version;
    bool is_plain;
    bool was_encrypted;
    bool replayed;
    char bridge[400];
};

#define CONCLUDE(attempt, rank, ...)                                                             \
    ((rank) > (attempt)->best                                                                    \
         ? ((attempt)->best = (rank), (attempt)->supply->found = (rank) == PROVEN,               \
            snprintf((attempt)->supply->text, sizeof(attempt)->supply->text, __VA_ARGS__), true) \
         : true)

/* The LSN in the header of a damaged page, if its trailer agrees. */
static uint64_t surviving_lsn(const struct space_format *format, uint32_t number,
                              const uint8_t *damaged)
{
    size_t copy_at = format->physical_size - (format->full_crc32 ? PAGE_TRAILER_SIZE : 4);
    bool agrees = damaged && !format->zip && page_number(damaged) == number &&
                  get_be32(damaged + PAGE_AT_SPACE) == format->id &&
                  get_be32(damaged + copy_at) == (uint32_t)page_lsn(damaged);
    return agrees ? page_lsn(damaged) : 0;
}

static bool is_twin(const struct attempt *attempt)
{
    const struct supply *supply = attempt->supply;
    size_t trailer = page_stored_size(&supply->format, supply->page) - PAGE_TRAILER_SIZE;
    return attempt->damaged && memcmp(attempt->damaged, supply->page, HEADER_MARK_SIZE) == 0 &&
           memcmp(attempt->damaged + trailer, supply->page + trailer, PAGE_TRAILER_SIZE) == 0;
}

static bool make_plain(struct attempt *attempt, struct error *err)
{
    struct supply *supply = attempt->supply;
    struct page_result result;
    if (attempt->is_plain || !attempt->has_version)
        return true;
    if (!page_decode(supply->codec, &supply->format, attempt->number, supply->page, &result, err))
        return false;
    if (result.state != PAGE_SOUND)
        return error_set(err, CODE_KEY_MISSING, "page %" PRIu32 " of %s needs key id %" PRIu32,
                         attempt->number, attempt->source->set->name, supply->format.key_id);
    memmove(supply->page, result.plain, supply->format.physical_size);
    attempt->is_plain = true;
    return true;
}

/* Brings the version up to `to_lsn` by one log. With no version yet, the log must begin one. */
static bool replay(struct attempt *attempt, const struct witness *witness, uint64_t to_lsn,
                   struct error *err)
{
    struct supply *supply = attempt->supply;
    const struct record_format *records = log_records(witness->set->log.family);
    if (!redo_index_read(witness->redo, &supply->cursor, supply->space, attempt->number,
                         witness->current_lsn, to_lsn, err))
        return false;
    struct redo_selection selection = {0};
    if (supply->cursor.pieces.count)
        selection = records->select(supply->cursor.pieces.items, supply->cursor.pieces.count,
                                    attempt->has_version ? page_lsn(supply->page) : 0);
    if (!selection.count || (!attempt->has_version && selection.pieces->kind != PIECE_INIT))
        return true;
    if (!make_plain(attempt, err))
        return false;
    attempt->has_version = attempt->is_plain = attempt->replayed = true;
    return records->apply(&supply->scratch, &supply->format, attempt->number, selection,
                          supply->page, err);
}

static uint64_t trusted(const struct attempt *attempt, const struct witness *witness, uint64_t lsn)
{
    return min_u64(min_u64(lsn, witness->shared_lsn), attempt->supply->needed_lsn);
}

/* A server does not write out a page that it has freed. So a later backup may lack the last changes
 * of a page that was still in use at our time, unless a checkpoint had come between. */
static uint64_t vouched_lsn(const struct supply *supply, const struct witness *witness)
{
    return witness->current_lsn > supply->needed_lsn ? supply->flushed_lsn : witness->current_lsn;
}

/* An incremental has every page that changed between its from_lsn and its checkpoint. */
static bool shows_no_change(const struct attempt *attempt, const struct testimony *testimony)
{
    const struct supply *supply = attempt->supply;
    if (testimony->witness->set->checkpoints.from_lsn > attempt->known_lsn)
        return false;
    if (testimony->in_stub)
        return attempt->stub_lsn <= page_lsn(supply->page);
    return testimony->lists_changes &&
           !stored_has(&testimony->stored, attempt->number - supply->first_page);
}

static void note_step(struct attempt *attempt, const char *what, const struct witness *witness,
                      uint64_t lsn)
{
    size_t length = strlen(attempt->bridge);
    attempt->known_lsn = lsn;
    snprintf(attempt->bridge + length, sizeof attempt->bridge - length, "; %s %s up to %" PRIu64,
             what, witness->set->name, lsn);
}

static bool advance(struct attempt *attempt, struct error *err)
{
    for (uint64_t before = UINT64_MAX; before != attempt->known_lsn;) {
        before = attempt->known_lsn;
        vec_each (testimony, &attempt->supply->testimonies) {
            const struct witness *witness = testimony->witness;
            uint64_t checkpoint = trusted(attempt, witness, vouched_lsn(attempt->supply, witness));
            uint64_t end = trusted(attempt, witness, witness->end_lsn);
            if (checkpoint > attempt->known_lsn && shows_no_change(attempt, testimony))
                note_step(attempt, "it did not change, by the delta of", witness, checkpoint);
            if (!testimony->logs_changes || witness->current_lsn > attempt->known_lsn ||
                end <= attempt->known_lsn)
                continue;
            if (!replay(attempt, witness, end, err))
                return false;
            note_step(attempt, "its changes are in the log of", witness, end);
        }
    }
    return true;
}

/* A new checksum goes only on a page that was sound, with records that fitted it. */
static bool make_stored(struct attempt *attempt, struct error *err)
{
    struct supply *supply = attempt->supply;
    bool in_clear = !attempt->was_encrypted && supply->format.encrypts && attempt->number != 0;
    if (!attempt->replayed && !in_clear)
        return true;
    if (attempt->was_encrypted && !supply->format.encrypts)
        return error_set(err, CODE_UNSUPPORTED, "its table was being decrypted at the time");
    return make_plain(attempt, err) &&
           page_seal(supply->codec, &supply->format, attempt->number, supply->page, err);
}

static bool carry_forward(struct attempt *attempt, struct error *err)
{
    struct supply *supply = attempt->supply;
    const char *name = attempt->source->set->name;
    uint64_t start = attempt->known_lsn;
    if (!advance(attempt, err) || !make_stored(attempt, err))
        return (error_is_damage(err) &&
                CONCLUDE(attempt, UNBRIDGED, "%s has it, but: %s", name, err->text));

    uint64_t lsn = page_lsn(supply->page);
    bool reached = attempt->known_lsn >= supply->needed_lsn;
    bool named = lsn == attempt->damaged_lsn || is_twin(attempt);
    if (!named && attempt->damaged_lsn && max_u64(lsn, attempt->damaged_lsn) < supply->needed_lsn)
        return CONCLUDE(attempt, UNBRIDGED,
                        "%s leads to the version of LSN %" PRIu64
                        ", but the damaged page has LSN %" PRIu64,
                        name, lsn, attempt->damaged_lsn);
    if (!named && !reached)
        return CONCLUDE(attempt, UNBRIDGED,
                        "%s has it as of LSN %" PRIu64 " (%s), and no log or incremental shows "
                        "what happened to it from there to %" PRIu64,
                        name, attempt->known_lsn, attempt->source->kinship, supply->needed_lsn);
    if (lsn > supply->limit_lsn)
        return CONCLUDE(attempt, TOO_NEW, "%s leads only to a later version", name);
    return CONCLUDE(attempt, PROVEN, "%s (%s) has it as of LSN %" PRIu64 "%s; %s %" PRIu64, name,
                    attempt->source->kinship, start, attempt->bridge,
                    reached ? "the backup needs it as of" : "the damaged page too has LSN",
                    reached ? supply->needed_lsn : lsn);
}

static void begin(struct attempt *attempt, const struct witness *source)
{
    attempt->source = source;
    attempt->has_version = attempt->is_plain = attempt->was_encrypted = attempt->replayed = false;
    attempt->bridge[0] = '\0';
}

/* `current_lsn` is the time as of which `stored` has its pages. */
static bool try_stored(struct attempt *attempt, const struct witness *witness,
                       struct stored *stored, uint64_t current_lsn, struct error *err)
{
    struct supply *supply = attempt->supply;
    const char *name = witness->set->name;
    struct page_result result;
    if (!stored_has(stored, attempt->number - supply->first_page))
        return true;
    bool ok =
        stored_read(stored, attempt->number - supply->first_page, supply->page, err) &&
        page_decode(supply->codec, &supply->format, attempt->number, supply->page, &result, err);
    source_close(&stored->source);
    if (!ok || result.state == PAGE_EMPTY)
        return ok;
    if ((result.state != PAGE_SOUND && result.state != PAGE_LOCKED) || result.unverified)
        return !witness->outsider ||
               CONCLUDE(attempt, UNUSABLE, "the page in %s cannot be used: %s", name,
                        result.unverified ? "it has no checksum" : result.why);

    begin(attempt, witness);
    attempt->has_version = true;
    attempt->was_encrypted = result.encrypted;
    uint64_t lsn = page_lsn(supply->page);
    if (is_twin(attempt) && lsn <= supply->limit_lsn)
        return CONCLUDE(attempt, PROVEN,
                        "%s has it with LSN %" PRIu64
                        ", and the damaged page still has that very LSN and checksum",
                        name, lsn);
    if (lsn > supply->limit_lsn)
        return !witness->outsider ||
               CONCLUDE(attempt, TOO_NEW,
                        "%s has it with LSN %" PRIu64 ", but the backup ends at %" PRIu64, name,
                        lsn, supply->limit_lsn);
    if (witness->foreign || lsn > witness->shared_lsn)
        return CONCLUDE(attempt, UNRELATED,
                        "%s has it with LSN %" PRIu64
                        ", but may be of another server or history: %s",
                        name, lsn, witness->kinship);
    attempt->known_lsn = min_u64(max_u64(lsn, current_lsn), witness->shared_lsn);

    /* IMPORT TABLESPACE leaves pages with LSN 0, and no delta or log shows it. */
    if (lsn == 0 && !set_is_same(witness->set, supply->round->view.sets[supply->set].set))
        return CONCLUDE(attempt, UNUSABLE, "the page in %s has no LSN to go by", name);
    return carry_forward(attempt, err);
}

static bool try_witness(struct attempt *attempt, struct testimony *testimony, struct error *err)
{
    const struct witness *witness = testimony->witness;
    uint64_t lsn = vouched_lsn(attempt->supply, witness);
    bool in_use = false;
    return (lsn >= min_u64(witness->current_lsn, attempt->supply->needed_lsn) ||
            supply_was_in_use(attempt->supply, testimony, attempt->number, &in_use, err)) &&
           try_stored(attempt, witness, &testimony->stored, in_use ? witness->current_lsn : lsn,
                      err);
}

static bool try_log(struct attempt *attempt, const struct testimony *testimony, struct error *err)
{
    const struct witness *witness = testimony->witness;
    begin(attempt, witness);
    attempt->known_lsn = trusted(attempt, witness, witness->end_lsn);
    if (!testimony->logs_changes || attempt->known_lsn <= witness->current_lsn)
        return true;
    if (!replay(attempt, witness, attempt->known_lsn, err))
        return error_is_damage(err);
    return !attempt->has_version || carry_forward(attempt, err);
}

static bool try_all(struct attempt *attempt, struct error *err)
{
    struct supply *supply = attempt->supply;
    const struct space *space = view_find_space(&supply->round->view, supply->space);
    const struct set *own = supply->round->view.sets[supply->set].set;
    attempt->best = NO_VERSION;
    snprintf(supply->text, sizeof supply->text, "no other backup or donor has the page");

    /* Nothing says that the log was ever applied to the remains. */
    bool ok = try_stored(attempt, supply->round->witnesses.items, &supply->remains, 0, err);
    vec_each (testimony, &supply->testimonies) {
        const struct witness *witness = testimony->witness;
        /* Where the set's log lacks changes, only its own copy is sure to have them. */
        bool fits = !space || !space->partly_unlogged || set_is_same(witness->set, own);
        if (ok && !supply->found && fits && witness->set != own)
            ok = try_witness(attempt, testimony, err);
    }
    vec_each (testimony, &supply->testimonies)
        if (ok && !supply->found && !(space && space->partly_unlogged))
            ok = try_log(attempt, testimony, err);
    return ok;
}

/* Where a prepare leaves no log, this page tells a server at which LSN to start. */
static void restore_stamp(struct attempt *attempt)
{
    struct supply *supply = attempt->supply;
    const struct set *set = supply->round->view.sets[supply->set].set;
    if (supply->space != SPACE_SYSTEM || attempt->number != 0 || set_is_raw(set) ||
        set->log.family == LOG_STREAM || (supply->format.full_crc32 && is_twin(attempt)))
        return;
    uint64_t lsn = set->checkpoints.last_lsn;
    supply->found = set->start_lsn <= lsn + STAMP_SLACK;
    if (supply->found)
        page_stamp_flush_lsn(&supply->format, supply->page, max_u64(lsn, set->start_lsn));
    else
        snprintf(supply->text, sizeof supply->text,
                 "nothing confirms the LSN that the prepare stamped on it, %" PRIu64,
                 set->start_lsn);
}

bool supply_page(struct supply *supply, uint32_t number, const uint8_t *damaged, struct error *err)
{
    struct attempt attempt = {.supply = supply, .number = number, .damaged = damaged};
    supply->found = false;
    if (!supply->format.physical_size)
        return true;
    attempt.damaged_lsn = surviving_lsn(&supply->format, number, damaged);
    if (supply->remains.copy) {
        if (!stored_read(&supply->remains, number - supply->first_page, supply->page, err))
            return false;
        attempt.stub_lsn = page_lsn(supply->page);
    }
    if (!try_all(&attempt, err))
        return false;
    bool needs_history =
        !supply->found && attempt.best >= UNRELATED && !supply->round->history_known;
    if (needs_history && (!witnesses_trace_history(supply->round, err) || !try_all(&attempt, err)))
        return false;
    supply->seen = attempt.best > NO_VERSION;
    if (supply->found)
        restore_stamp(&attempt);
    return true;
}
