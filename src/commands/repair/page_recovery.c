/* What the sources have of one file. */
#include "commands/repair/page_recovery.h"

#include <inttypes.h>
#include <stdio.h>

#include "commands/repair/edit.h"

/* The length at which the vendor's prepare creates a file, in logical pages. */
enum { STUB_PAGES = 4 };

static bool logs_all_changes(const struct page_source *page_source, uint32_t space)
{
    size_t count;
    const struct file_op *const *ops = catalog_file_ops(page_source->catalog, space, &count);
    for (size_t i = 0; i < count; i++)
        if (ops[i]->kind != FILE_OP_CREATE && ops[i]->kind != FILE_OP_NAME &&
            ops[i]->kind != FILE_OP_RENAME)
            return false;
    return page_source->redo;
}

/* The empty delta that a repair puts in the place of a lost one says nothing about its time. */
static bool is_stand_in(const struct repair_pass *pass, const struct source_file *source_file)
{
    const struct stored *stored = &source_file->stored;
    return stored->copy && stored->copy->kind == COPY_DELTA && !stored->index.count &&
           edit_was_made(pass, stored->backup, stored->copy->entry->path);
}

static bool add_source_file(struct page_recovery *recovery, const struct page_source *page_source,
                            const char *name, struct error *err)
{
    struct source_file source_file = {
        page_source, .logs_changes = logs_all_changes(page_source, recovery->space)};
    const struct space_copy *copy = page_source_copy(page_source, recovery->space, name);
    if (!stored_open(&source_file.stored, page_source->backup, copy, recovery->format.physical_size,
                     err))
        return false;
    source_file.lists_changes = source_file.stored.copy && copy->kind == COPY_DELTA &&
                                !copy->meta_missing && !is_stand_in(recovery->pass, &source_file);
    if (vec_push(&recovery->source_files, source_file))
        return true;
    stored_close(&source_file.stored);
    return error_no_memory(err);
}

static void find_bounds(struct page_recovery *recovery)
{
    const struct view *view = &recovery->pass->view;
    const struct view_backup *member = &view->backups[recovery->backup];
    bool raw = backup_is_unprepared(member->backup);
    recovery->needed_lsn = raw ? member->backup->log.checkpoint_lsn : member->end_lsn;
    recovery->limit_lsn = member->end_lsn;
    recovery->flushed_lsn = raw ? recovery->needed_lsn : member->backup->checkpoints.to_lsn;

    /* The vendor's prepare may have put the next backup's pages into the base. */
    if (!raw && view->backup_count > 1 &&
        is_stand_in(recovery->pass, &recovery->source_files.items[1])) {
        recovery->needed_lsn = max_u64(member->end_lsn, member[1].backup->log.checkpoint_lsn);
        recovery->limit_lsn = member[1].end_lsn;
        recovery->flushed_lsn = member[1].backup->log.checkpoint_lsn;
    }
}

bool recovery_open(struct page_recovery *recovery, struct repair_pass *pass, uint32_t space,
                   const struct space_file *file, size_t backup, struct error *err)
{
    const struct space *live = view_find_space(&pass->view, space);
    *recovery =
        (struct page_recovery){.pass = pass,
                               .space = space,
                               .first_page = file ? file->first_page : 0,
                               .backup = backup,
                               .codec = page_codec_new(&pass->view.keys),
                               .text = "no backup or donor has a sound page 0 of this tablespace"};
    if (!recovery->codec)
        return error_no_memory(err);
    if (!page_sources_read(pass, err) ||
        !page_sources_find_format(pass, space, live ? live->files[0].name : "", &recovery->format,
                                  err))
        return false;
    if (!recovery->format.physical_size)
        return true;
    vec_each (page_source, &pass->page_sources)
        if (!add_source_file(recovery, page_source, file ? file->name : "", err))
            return false;
    find_bounds(recovery);
    return true;
}

void recovery_close(struct page_recovery *recovery)
{
    vec_each (source_file, &recovery->source_files)
        stored_close(&source_file->stored);
    vec_free(&recovery->source_files);
    stored_close(&recovery->remains);
    page_codec_free(recovery->codec);
    replayer_free(&recovery->replayer);
    explicit_bzero(recovery->page, sizeof recovery->page);
}

uint32_t recovery_end(const struct page_recovery *recovery)
{
    uint64_t whole = stored_end(&recovery->remains);
    uint64_t listed = 0;
    uint64_t room = GROWTH_MAX / recovery->format.physical_size;
    vec_each (source_file, &recovery->source_files) {
        uint64_t *end = source_file->stored.index.count ? &listed : &whole;
        *end = max_u64(*end, stored_end(&source_file->stored));
        room += source_file->stored.index.count;
    }
    /* Nothing vouches for a number in a page list. */
    return (uint32_t)max_u64(whole, min_u64(listed, whole + room));
}

bool recovery_was_in_use(struct page_recovery *recovery, struct source_file *source_file,
                         uint32_t number, bool *in_use, struct error *err)
{
    const struct page_source *page_source = source_file->page_source;
    uint32_t described_by = space_descriptor_page(&recovery->format, number);
    struct page_result result;
    *in_use = false;
    /* The descriptors may be newer than the page, and have it in use anew. */
    if (described_by < recovery->first_page ||
        (backup_is_unprepared(page_source->backup) &&
         (!page_source->redo ||
          redo_index_next_page(page_source->redo, recovery->space, number) == number)))
        return true;
    bool ok = stored_read(&source_file->stored, described_by - recovery->first_page,
                          recovery->descriptors, err) &&
              page_decode(recovery->codec, &recovery->format, described_by, recovery->descriptors,
                          &result, err);
    source_close(&source_file->stored.source);
    *in_use = ok && result.state == PAGE_SOUND &&
              space_descriptor_in_use(&recovery->format, result.plain, number);
    return ok;
}

/* The stub of MDEV-31042. A table is renamed, and an incremental has a .new under its old name.
 * The vendor's prepare moves that over the table's file, finds no file for the delta, and makes an
 * empty one. */

static const struct space_copy *used_up_copy(const struct page_recovery *recovery,
                                             const struct page_source *page_source)
{
    const struct space_copy *copy = page_source_copy(page_source, recovery->space, "");
    bool applied =
        page_source->current_lsn && page_source->end_lsn <= recovery->pass->view.backups[0].end_lsn;
    return copy && copy->kind == COPY_DELTA && !copy->entry && applied ? copy : NULL;
}

/* The from_lsn of the last incremental that renamed the table, and is used up; or 0. */
static uint64_t find_stub_birth(const struct page_recovery *recovery)
{
    uint64_t birth = 0;
    vec_each (child, &recovery->pass->page_sources) {
        const struct space_copy *renamed = used_up_copy(recovery, child);
        vec_each (parent, &recovery->pass->page_sources) {
            const struct space_copy *old =
                renamed ? page_source_copy(parent, recovery->space, "") : NULL;
            if (old && parent->backup->checkpoints.to_lsn == child->backup->checkpoints.from_lsn &&
                parent->end_lsn < child->end_lsn && !same_text(old->name, renamed->name))
                birth = max_u64(birth, child->backup->checkpoints.from_lsn);
        }
    }
    return birth;
}

/* A file that was wiped or cut has the wrong length, or still has some older page. */
static bool looks_like_stub(struct page_recovery *recovery, uint64_t birth, bool *is_stub,
                            struct error *err)
{
    struct stored *remains = &recovery->remains;
    *is_stub = remains->copy->size == (uint64_t)STUB_PAGES * recovery->format.logical_size;
    for (uint32_t number = 0; number < stored_end(remains); number++) {
        struct page_result result;
        if (!stored_read(remains, number, recovery->page, err) ||
            !page_decode(recovery->codec, &recovery->format, number, recovery->page, &result, err))
            return false;
        if (result.state == PAGE_EMPTY || (number == 0 && is_made_up_header(recovery->page)))
            continue;
        *is_stub = page_is_intact(result.state) && page_lsn(recovery->page) > birth;
        if (!*is_stub)
            break;
    }
    return true;
}

bool recovery_use_remains(struct page_recovery *recovery, const struct space_copy *copy,
                          struct error *err)
{
    const struct backup *base = view_base(&recovery->pass->view);
    if (backup_is_unprepared(base) || !recovery->format.physical_size)
        return true;
    uint64_t birth = base->producer.prepare_leaves_stubs ? find_stub_birth(recovery) : 0;
    bool is_stub = false;
    if (!stored_open(&recovery->remains, base, copy, recovery->format.physical_size, err) ||
        (birth && !looks_like_stub(recovery, birth, &is_stub, err)))
        return false;
    vec_each (source_file, &recovery->source_files)
        source_file->in_stub = is_stub && used_up_copy(recovery, source_file->page_source) &&
                               source_file->page_source->backup->checkpoints.from_lsn >= birth;
    return true;
}

/* The proofs that page_recovery.h describes. Each source's version of the page is tried in turn. */

/* A key version or checksum, the page's number, its neighbours and its LSN. */
enum { HEADER_MARK_SIZE = PAGE_AT_TYPE };

enum { NO_VERSION, UNUSABLE, UNRELATED, TOO_NEW, UNBRIDGED, PROVEN };

struct attempt {
    struct page_recovery *recovery;
    uint32_t number;
    const uint8_t *damaged;
    uint64_t damaged_lsn; /* 0 if it does not tell */
    uint64_t stub_lsn;    /* of the page in the remains */
    int best;             /* the failure that came closest is the one to tell */

    /* The version being tried. It is in `recovery->page`. */
    const struct page_source *source;
    uint64_t known_lsn; /* it lacks no change that ends by this */
    bool has_version;
    bool is_plain;
    bool was_encrypted;
    bool replayed;
    char bridge[400];
};

/* Notes how a version fared, unless another has come at least as close to a proof. */
PRINTF_LIKE(3) static void conclude(struct attempt *attempt, int rank, const char *format, ...)
{
    if (rank <= attempt->best)
        return;
    attempt->best = rank;
    attempt->recovery->found = rank == PROVEN;
    va_list args;
    va_start(args, format);
    vsnprintf(attempt->recovery->text, sizeof attempt->recovery->text, format, args);
    va_end(args);
}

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
    const struct page_recovery *recovery = attempt->recovery;
    size_t trailer = page_stored_size(&recovery->format, recovery->page) - PAGE_TRAILER_SIZE;
    return attempt->damaged && memcmp(attempt->damaged, recovery->page, HEADER_MARK_SIZE) == 0 &&
           memcmp(attempt->damaged + trailer, recovery->page + trailer, PAGE_TRAILER_SIZE) == 0;
}

static bool make_plain(struct attempt *attempt, struct error *err)
{
    struct page_recovery *recovery = attempt->recovery;
    struct page_result result;
    if (attempt->is_plain || !attempt->has_version)
        return true;
    if (!page_decode(recovery->codec, &recovery->format, attempt->number, recovery->page, &result,
                     err))
        return false;
    if (result.state != PAGE_SOUND)
        return error_set(err, CODE_KEY_MISSING, "page %" PRIu32 " of %s needs key id %" PRIu32,
                         attempt->number, attempt->source->backup->name, recovery->format.key_id);
    memmove(recovery->page, result.plain, recovery->format.physical_size);
    attempt->is_plain = true;
    return true;
}

/* Brings the version up to `to_lsn` by one log. With no version yet, the log must begin one. */
static bool replay(struct attempt *attempt, const struct page_source *page_source, uint64_t to_lsn,
                   struct error *err)
{
    struct page_recovery *recovery = attempt->recovery;
    recovery->replayer.records = page_source->backup->log.format.records();
    if (!redo_index_read(page_source->redo, &recovery->replayer.cursor, recovery->space,
                         attempt->number, page_source->current_lsn, to_lsn, err))
        return false;
    struct redo_selection selection =
        replayer_select(&recovery->replayer, attempt->has_version ? recovery->page : NULL);
    if (!selection.count)
        return true;
    if (!make_plain(attempt, err))
        return false;
    attempt->has_version = attempt->is_plain = attempt->replayed = true;
    return replayer_apply(&recovery->replayer, &recovery->format, attempt->number, selection,
                          recovery->page, err);
}

static uint64_t trusted(const struct attempt *attempt, const struct page_source *page_source,
                        uint64_t lsn)
{
    return min_u64(min_u64(lsn, page_source->shared_lsn), attempt->recovery->needed_lsn);
}

/* A server does not write out a page that it has freed. So a later backup may lack the last changes
 * of a page that was still in use at our time, unless a checkpoint had come between. */
static uint64_t vouched_lsn(const struct page_recovery *recovery,
                            const struct page_source *page_source)
{
    return page_source->current_lsn > recovery->needed_lsn ? recovery->flushed_lsn
                                                           : page_source->current_lsn;
}

/* An incremental has every page that changed between its from_lsn and its checkpoint. */
static bool shows_no_change(const struct attempt *attempt, const struct source_file *source_file)
{
    const struct page_recovery *recovery = attempt->recovery;
    if (source_file->page_source->backup->checkpoints.from_lsn > attempt->known_lsn)
        return false;
    if (source_file->in_stub)
        return attempt->stub_lsn <= page_lsn(recovery->page);
    return source_file->lists_changes &&
           !stored_has(&source_file->stored, attempt->number - recovery->first_page);
}

static void note_step(struct attempt *attempt, const char *what,
                      const struct page_source *page_source, uint64_t lsn)
{
    size_t length = strlen(attempt->bridge);
    attempt->known_lsn = lsn;
    snprintf(attempt->bridge + length, sizeof attempt->bridge - length, "; %s %s up to %" PRIu64,
             what, page_source->backup->name, lsn);
}

static bool advance(struct attempt *attempt, struct error *err)
{
    for (uint64_t before = UINT64_MAX; before != attempt->known_lsn;) {
        before = attempt->known_lsn;
        vec_each (source_file, &attempt->recovery->source_files) {
            const struct page_source *page_source = source_file->page_source;
            uint64_t checkpoint =
                trusted(attempt, page_source, vouched_lsn(attempt->recovery, page_source));
            uint64_t end = trusted(attempt, page_source, page_source->end_lsn);
            if (checkpoint > attempt->known_lsn && shows_no_change(attempt, source_file))
                note_step(attempt, "it did not change, by the delta of", page_source, checkpoint);
            if (!source_file->logs_changes || page_source->current_lsn > attempt->known_lsn ||
                end <= attempt->known_lsn)
                continue;
            if (!replay(attempt, page_source, end, err))
                return false;
            note_step(attempt, "its changes are in the log of", page_source, end);
        }
    }
    return true;
}

/* A new checksum goes only on a page that was sound, with records that fitted it. */
static bool make_stored(struct attempt *attempt, struct error *err)
{
    struct page_recovery *recovery = attempt->recovery;
    bool in_clear = !attempt->was_encrypted && recovery->format.encrypts && attempt->number != 0;
    if (!attempt->replayed && !in_clear)
        return true;
    if (recovery->format.crypt == CRYPT_KEYRING)
        return error_set(err, CODE_UNSUPPORTED, "its table is encrypted with MySQL's keyring");
    if (attempt->was_encrypted && !recovery->format.encrypts)
        return error_set(err, CODE_UNSUPPORTED, "its table was being decrypted at the time");
    return make_plain(attempt, err) &&
           page_seal(recovery->codec, &recovery->format, attempt->number, recovery->page, err);
}

static bool carry_forward(struct attempt *attempt, struct error *err)
{
    struct page_recovery *recovery = attempt->recovery;
    const char *name = attempt->source->backup->name;
    uint64_t start = attempt->known_lsn;
    if (!advance(attempt, err) || !make_stored(attempt, err)) {
        if (error_is_damage(err))
            conclude(attempt, UNBRIDGED, "%s has it, but: %s", name, err->text);
        return error_is_damage(err);
    }

    uint64_t lsn = page_lsn(recovery->page);
    bool reached = attempt->known_lsn >= recovery->needed_lsn;
    bool named = lsn == attempt->damaged_lsn || is_twin(attempt);
    if (!named && attempt->damaged_lsn && max_u64(lsn, attempt->damaged_lsn) < recovery->needed_lsn)
        conclude(attempt, UNBRIDGED,
                 "%s leads to the version of LSN %" PRIu64
                 ", but the damaged page has LSN %" PRIu64,
                 name, lsn, attempt->damaged_lsn);
    else if (!named && !reached)
        conclude(attempt, UNBRIDGED,
                 "%s has it as of LSN %" PRIu64 " (%s), and no log or incremental shows "
                 "what happened to it from there to %" PRIu64,
                 name, attempt->known_lsn, attempt->source->kinship, recovery->needed_lsn);
    else if (lsn > recovery->limit_lsn)
        conclude(attempt, TOO_NEW, "%s leads only to a later version", name);
    else
        conclude(attempt, PROVEN, "%s (%s) has it as of LSN %" PRIu64 "%s; %s %" PRIu64, name,
                 attempt->source->kinship, start, attempt->bridge,
                 reached ? "the backup needs it as of" : "the damaged page too has LSN",
                 reached ? recovery->needed_lsn : lsn);
    return true;
}

static void begin(struct attempt *attempt, const struct page_source *source)
{
    attempt->source = source;
    attempt->has_version = attempt->is_plain = attempt->was_encrypted = attempt->replayed = false;
    attempt->bridge[0] = '\0';
}

/* `current_lsn` is the time as of which `stored` has its pages. */
static bool try_stored(struct attempt *attempt, const struct page_source *page_source,
                       struct stored *stored, uint64_t current_lsn, struct error *err)
{
    struct page_recovery *recovery = attempt->recovery;
    const char *name = page_source->backup->name;
    struct page_result result;
    if (!stored_has(stored, attempt->number - recovery->first_page))
        return true;
    bool ok = stored_read(stored, attempt->number - recovery->first_page, recovery->page, err) &&
              page_decode(recovery->codec, &recovery->format, attempt->number, recovery->page,
                          &result, err);
    source_close(&stored->source);
    if (!ok || result.state == PAGE_EMPTY)
        return ok;
    if (!page_is_intact(result.state) || result.unverified) {
        if (page_source->outsider)
            conclude(attempt, UNUSABLE, "the page in %s cannot be used: %s", name,
                     result.unverified ? "it has no checksum" : result.why);
        return true;
    }

    begin(attempt, page_source);
    attempt->has_version = true;
    attempt->was_encrypted = result.encrypted;
    uint64_t lsn = page_lsn(recovery->page);
    attempt->known_lsn = min_u64(max_u64(lsn, current_lsn), page_source->shared_lsn);
    const struct backup *damaged = recovery->pass->view.backups[recovery->backup].backup;
    if (lsn > recovery->limit_lsn) {
        /* Within the chain, a later version is to be expected and not worth telling of. */
        if (page_source->outsider)
            conclude(attempt, TOO_NEW,
                     "%s has it with LSN %" PRIu64 ", but the backup ends at %" PRIu64, name, lsn,
                     recovery->limit_lsn);
    } else if (is_twin(attempt)) {
        conclude(attempt, PROVEN,
                 "%s has it with LSN %" PRIu64
                 ", and the damaged page still has that very LSN and checksum",
                 name, lsn);
    } else if (page_source->foreign || lsn > page_source->shared_lsn) {
        conclude(attempt, UNRELATED,
                 "%s has it with LSN %" PRIu64 ", but may be of another server or history: %s",
                 name, lsn, page_source->kinship);
    } else if (recovery->space == SPACE_DICTIONARY_8 &&
               page_source->backup->checkpoints.has_start_log &&
               lsn == page_source->backup->checkpoints.last_lsn) {
        conclude(attempt, UNUSABLE, "the prepare of %s may have written counters into the page",
                 name);
    } else if (lsn == 0 && !backup_is_same(page_source->backup, damaged)) {
        /* IMPORT TABLESPACE leaves pages with LSN 0, and no delta or log shows it. */
        conclude(attempt, UNUSABLE, "the page in %s has no LSN to go by", name);
    } else {
        return carry_forward(attempt, err);
    }
    return true;
}

static bool try_page_source(struct attempt *attempt, struct source_file *source_file,
                            struct error *err)
{
    const struct page_source *page_source = source_file->page_source;
    uint64_t lsn = vouched_lsn(attempt->recovery, page_source);
    bool in_use = false;
    return (lsn >= min_u64(page_source->current_lsn, attempt->recovery->needed_lsn) ||
            recovery_was_in_use(attempt->recovery, source_file, attempt->number, &in_use, err)) &&
           try_stored(attempt, page_source, &source_file->stored,
                      in_use ? page_source->current_lsn : lsn, err);
}

static bool try_log(struct attempt *attempt, const struct source_file *source_file,
                    struct error *err)
{
    const struct page_source *page_source = source_file->page_source;
    begin(attempt, page_source);
    attempt->known_lsn = trusted(attempt, page_source, page_source->end_lsn);
    if (!source_file->logs_changes || attempt->known_lsn <= page_source->current_lsn)
        return true;
    if (!replay(attempt, page_source, attempt->known_lsn, err))
        return error_is_damage(err);
    return !attempt->has_version || carry_forward(attempt, err);
}

static bool try_all(struct attempt *attempt, struct error *err)
{
    struct page_recovery *recovery = attempt->recovery;
    const struct space *space = view_find_space(&recovery->pass->view, recovery->space);
    const struct backup *own = recovery->pass->view.backups[recovery->backup].backup;
    attempt->best = NO_VERSION;
    snprintf(recovery->text, sizeof recovery->text, "no other backup or donor has the page");

    /* Nothing says that the log was ever applied to the remains. */
    bool ok = try_stored(attempt, recovery->pass->page_sources.items, &recovery->remains, 0, err);
    vec_each (source_file, &recovery->source_files) {
        const struct page_source *page_source = source_file->page_source;
        /* Where the backup's log lacks changes, only its own copy is sure to have them. */
        bool fits = !space || !space->partly_unlogged || backup_is_same(page_source->backup, own);
        if (ok && !recovery->found && fits && page_source->backup != own)
            ok = try_page_source(attempt, source_file, err);
    }
    vec_each (source_file, &recovery->source_files)
        if (ok && !recovery->found && !(space && space->partly_unlogged))
            ok = try_log(attempt, source_file, err);
    return ok;
}

/* Where a prepare leaves no log, this page tells a server at which LSN to start. */
static void restore_stamp(struct attempt *attempt)
{
    struct page_recovery *recovery = attempt->recovery;
    const struct backup *backup = recovery->pass->view.backups[recovery->backup].backup;
    if (recovery->space != SPACE_SYSTEM || attempt->number != 0 || backup_is_unprepared(backup) ||
        backup->log.format.carries_start_lsn || (recovery->format.full_crc32 && is_twin(attempt)))
        return;
    uint64_t lsn = backup->checkpoints.last_lsn;
    recovery->found = backup->start_lsn <= lsn + STAMP_SLACK;
    if (recovery->found)
        page_stamp_flush_lsn(&recovery->format, recovery->page, max_u64(lsn, backup->start_lsn));
    else
        snprintf(recovery->text, sizeof recovery->text,
                 "nothing confirms the LSN that the prepare stamped on it, %" PRIu64,
                 backup->start_lsn);
}

bool recovery_page(struct page_recovery *recovery, uint32_t number, const uint8_t *damaged,
                   struct error *err)
{
    struct attempt attempt = {.recovery = recovery, .number = number, .damaged = damaged};
    recovery->found = false;
    if (!recovery->format.physical_size)
        return true;
    attempt.damaged_lsn = surviving_lsn(&recovery->format, number, damaged);
    if (recovery->remains.copy) {
        if (!stored_read(&recovery->remains, number - recovery->first_page, recovery->page, err))
            return false;
        attempt.stub_lsn = page_lsn(recovery->page);
    }
    if (!try_all(&attempt, err))
        return false;
    bool needs_history =
        !recovery->found && attempt.best >= UNRELATED && !recovery->pass->history_known;
    if (needs_history &&
        (!page_sources_trace_history(recovery->pass, err) || !try_all(&attempt, err)))
        return false;
    recovery->seen = attempt.best > NO_VERSION;
    if (recovery->found)
        restore_stamp(&attempt);
    return true;
}
