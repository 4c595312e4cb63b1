/* Applies the logical records of MySQL and of MariaDB 10.2 to 10.4 to a page. */
#include "redo/logical/logical.h"
#include "redo/pieces.h"

struct buffers {
    struct zip_page zip;
    struct stored_layout stored;
    uint8_t spare[PAGE_SIZE_MAX];
};

struct replay {
    const struct space_format *format;
    uint32_t number;
    uint8_t *page;
    struct zip_page *zip;
    struct stored_layout *stored;
    uint8_t *spare;
};

static bool open_editor(const struct replay *replay, const struct legacy_record *record,
                        uint8_t *bytes, struct rec_editor *editor)
{
    *editor = (struct rec_editor){
        .layout = &record->layout, .dialect = replay->format->dialect, .spare = replay->spare};
    bool compact = record->type->form == FORM_ANY ? index_is_compact(bytes) : record->compact;
    const struct space_format *format = replay->format;
    if (!index_open(&editor->page, bytes,
                    format->zip ? format->logical_size : format->physical_size, compact))
        return false;
    editor->page.row_versions = record->layout.by_info_bits;
    if (!record->history.present)
        return true;
    editor->layout = &replay->stored->layout;
    editor->positions = replay->stored->positions;
    return !format->zip && stored_layout_of(record, replay->stored);
}

static bool change_recs(struct rec_editor *editor, const struct legacy_record *record)
{
    switch (record->type->action) {
    case ACTION_INSERT:
    case ACTION_INSERT_LIST:
        return legacy_insert(editor, record);
    case ACTION_DELETE:
    case ACTION_DELETE_TO_END:
    case ACTION_DELETE_FROM_START:
        return legacy_delete(editor, record);
    case ACTION_REORGANIZE:
        return legacy_reorganize(editor);
    case ACTION_MARK_MINIMUM:
    case ACTION_MARK_SECONDARY:
    case ACTION_MARK_CLUSTERED:
    case ACTION_UPDATE:
        return legacy_update(editor, record);
    default:
        return false;
    }
}

static bool apply_plain(const struct replay *replay, const struct legacy_record *record)
{
    if (record->type->action < ACTION_FIRST_ON_RECS)
        return legacy_change_bytes(replay->page, replay->format->physical_size, record);
    struct rec_editor editor;
    return open_editor(replay, record, replay->page, &editor) && change_recs(&editor, record);
}

static bool write_zip_image(const struct replay *replay, const struct legacy_record *record)
{
    uint8_t *page = replay->page;
    uint32_t size = replay->format->physical_size;
    uint32_t front_size = record->bytes.size - ZIP_IMAGE_LINKS_SIZE;
    uint32_t front_end = PAGE_AT_TYPE + front_size;
    if (front_end + record->more.size > size)
        return false;
    replay->zip->unpacked = false;
    memcpy(page + PAGE_AT_PREVIOUS, record->bytes.at, ZIP_IMAGE_LINKS_SIZE);
    memcpy(page + PAGE_AT_TYPE, record->bytes.at + ZIP_IMAGE_LINKS_SIZE, front_size);
    memset(page + front_end, 0, size - record->more.size - front_end);
    memcpy(page + size - record->more.size, record->more.at, record->more.size);
    return true;
}

/* Only the header of an index page is the same in the frame as in the stored page. */
static bool write_zip_bytes(const struct replay *replay, const struct legacy_record *record)
{
    enum record_action action = record->type->action;
    if (action == ACTION_CREATE_INDEX_PAGE)
        return false;
    if (!replay->zip->unpacked && !page_has_recs(replay->page))
        return legacy_change_bytes(replay->page, replay->format->physical_size, record);

    bool is_write = action == ACTION_WRITE_NUMBER || action == ACTION_WRITE_STRING ||
                    action == ACTION_MEMSET || action == ACTION_ZIP_WRITE_HEADER;
    uint8_t *header = replay->zip->unpacked ? replay->zip->frame : replay->page;
    return is_write && legacy_change_bytes(header, INDEX_HEADER_END, record);
}

static bool change_frame(const struct replay *replay, const struct legacy_record *record,
                         enum record_action next_action)
{
    struct zip_page *zip = replay->zip;
    struct rec_editor editor;
    if (!open_editor(replay, record, zip->frame, &editor))
        return false;

    enum record_action action = record->type->action;
    switch (action) {
    case ACTION_ZIP_WRITE_COLUMN:
        if (!index_holds(&editor.page, record->offset, (struct rec_size){.data = record->length}))
            return false;
        memcpy(zip->frame + record->offset, record->bytes.at, record->length);
        return true;
    case ACTION_ZIP_REORGANIZE:
    case ACTION_ZIP_COMPRESS:
        return (action == ACTION_ZIP_COMPRESS || legacy_reorganize(&editor)) &&
               zip_describe(zip, &record->layout) && zip_compress(zip, (int)record->value);
    case ACTION_INSERT_LIST:
    case ACTION_REORGANIZE:
        return false; /* the server logs these as an image */
    default:
        /* An insert that found the log full was made as on any page, and compressed afterwards. */
        if (action != ACTION_INSERT || next_action != ACTION_ZIP_COMPRESS)
            editor.zip = zip;
        return change_recs(&editor, record);
    }
}

static bool apply_zip(const struct replay *replay, const struct legacy_record *record,
                      enum record_action next_action)
{
    enum record_action action = record->type->action;
    if (action == ACTION_ZIP_IMAGE)
        return write_zip_image(replay, record);
    if (action < ACTION_FIRST_ON_RECS || action == ACTION_ZIP_WRITE_HEADER)
        return write_zip_bytes(replay, record);
    const struct space_format *format = replay->format;
    return (replay->zip->unpacked ||
            zip_unpack(replay->zip, replay->page, format->physical_size, format->logical_size)) &&
           change_frame(replay, record, next_action);
}

/* `rest` holds what follows the record in its piece. */
static bool apply_record(const struct replay *replay, const struct legacy_record *record,
                         const struct record_parser *rest)
{
    enum record_action action = record->type->action;
    if (action == ACTION_INIT || action == ACTION_INIT_ALWAYS) {
        replay->zip->unpacked = false;
        page_reset(replay->page, replay->format->physical_size, replay->format->id, replay->number);
        return true;
    }
    if (!replay->format->zip)
        return apply_plain(replay, record);
    return apply_zip(replay, record,
                     rest->at < rest->end ? legacy_type_of(rest->syntax, *rest->at)->action
                                          : ACTION_INVALID);
}

static bool fail(const struct replay *replay, const struct redo_piece *piece,
                 const struct legacy_type *type, struct error *err)
{
    return replay->zip->out_of_memory ? error_no_memory(err)
                                      : piece_mismatch(err, piece, type->name);
}

static bool apply(enum record_syntax syntax, struct replay_scratch *scratch,
                  const struct space_format *format, uint32_t number,
                  struct redo_selection selection, uint8_t *page, struct error *err)
{
    if (!scratch->memory)
        *scratch = (struct replay_scratch){malloc(sizeof(struct buffers)), free};
    struct buffers *buffers = scratch->memory;
    if (!buffers)
        return error_no_memory(err);
    struct replay replay = {format, number, page, &buffers->zip, &buffers->stored, buffers->spare};
    replay.zip->unpacked = replay.zip->out_of_memory = false;

    struct legacy_record record = {.type = legacy_type_of(syntax, 0)};
    const struct redo_piece *last = &selection.pieces[selection.count - 1];
    for (const struct redo_piece *piece = selection.pieces; piece <= last; piece++) {
        struct record_parser in = parser_of(syntax, piece->bytes, piece->size);
        while (in.at < in.end) {
            if (!read_legacy_record(&in, &record) || !apply_record(&replay, &record, &in))
                return fail(&replay, piece, record.type, err);
        }
    }
    if (replay.zip->unpacked && !zip_pack(replay.zip, page, format->physical_size))
        return fail(&replay, last, record.type, err);
    put_be64(page + PAGE_AT_LSN, last->end_lsn);
    return true;
}

/* An index build fills its pages without logging that, so an image can hold more than its INIT and
 * all later records do. Only the type of INIT that is older than such builds overrides it. */
static struct redo_selection select_pieces(const struct redo_piece *pieces, size_t count,
                                           uint64_t image_lsn)
{
    struct redo_selection all = {pieces, count};
    for (size_t i = count; i-- > 0;) {
        if (pieces[i].kind == PIECE_INIT &&
            legacy_type_of(SYNTAX_5_7, *pieces[i].bytes)->action == ACTION_INIT_ALWAYS)
            return selection_since_init(all);
    }
    return selection_since_init(selection_after(all, image_lsn));
}

static void describe(enum record_syntax syntax, const struct redo_piece *piece, char *text,
                     size_t size)
{
    if (size == 0)
        return;
    *text = '\0';
    struct record_parser in = parser_of(syntax, piece->bytes, piece->size);
    struct legacy_record record;
    while (read_legacy_record(&in, &record))
        describe_append(text, size, record.type->name);
}

/* The two formats are the same functions, each bound to its syntax. */
#define RECORD_FORMAT(name, syntax)                                                             \
    static enum mtr_status name##_split(const uint8_t *bytes, size_t available,                 \
                                        struct mtr_parts *out, size_t *size, struct error *err) \
    {                                                                                           \
        return legacy_split(syntax, bytes, available, out, size, err);                          \
    }                                                                                           \
    static bool name##_apply(struct replay_scratch *scratch, const struct space_format *format, \
                             uint32_t number, struct redo_selection selection, uint8_t *page,   \
                             struct error *err)                                                 \
    {                                                                                           \
        return apply(syntax, scratch, format, number, selection, page, err);                    \
    }                                                                                           \
    static void name##_describe(const struct redo_piece *piece, char *text, size_t size)        \
    {                                                                                           \
        describe(syntax, piece, text, size);                                                    \
    }                                                                                           \
    const struct record_format *name(void)                                                      \
    {                                                                                           \
        static const struct record_format format = {name##_split, select_pieces, name##_apply,  \
                                                    name##_describe};                           \
        return &format;                                                                         \
    }

RECORD_FORMAT(records_legacy, SYNTAX_5_7)
RECORD_FORMAT(records_mysql8, SYNTAX_8)
