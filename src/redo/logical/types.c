/* The types of logical records. */
#include "redo/logical/record.h"

#define ROW(text, does, needs, bytes, page)                        \
    {                                                              \
        text, ACTION_##does, FORM_##needs, bytes, PAGE_TYPE_##page \
    }
#define TYPE(name, action) ROW(name, action, ANY, 0, ALLOCATED)
#define SIZED(name, action, size) ROW(name, action, ANY, size, ALLOCATED)
#define REDUNDANT(name, action) ROW(name, action, REDUNDANT, 0, ALLOCATED)
#define COMPACT(name, action) ROW(name, action, COMPACT, 0, ALLOCATED)
#define WITH_LAYOUT(name, action) ROW(name, action, COMPACT_WITH_LAYOUT, 0, ALLOCATED)
#define IN_LAYOUT(name, action) ROW(name, action, IN_LAYOUT, 0, ALLOCATED)
#define CREATE(name, form, page) ROW(name, CREATE_INDEX_PAGE, form, 0, page)

enum { CRYPT_DATA_SIZE = 33 };

static const struct legacy_type common_types[LEGACY_TYPE_MASK + 1] = {
    [0] = TYPE("of an unknown type", INVALID),
    [1] = SIZED("1BYTE", WRITE_NUMBER, 1),
    [2] = SIZED("2BYTES", WRITE_NUMBER, 2),
    [4] = SIZED("4BYTES", WRITE_NUMBER, 4),
    [8] = SIZED("8BYTES", WRITE_NUMBER, 8),
    [9] = REDUNDANT("REC_INSERT", INSERT),
    [10] = REDUNDANT("REC_CLUST_DELETE_MARK", MARK_CLUSTERED),
    [11] = TYPE("REC_SEC_DELETE_MARK", MARK_SECONDARY),
    [13] = REDUNDANT("REC_UPDATE_IN_PLACE", UPDATE),
    [14] = REDUNDANT("REC_DELETE", DELETE),
    [15] = REDUNDANT("LIST_END_DELETE", DELETE_TO_END),
    [16] = REDUNDANT("LIST_START_DELETE", DELETE_FROM_START),
    [17] = REDUNDANT("LIST_END_COPY_CREATED", INSERT_LIST),
    [18] = REDUNDANT("PAGE_REORGANIZE", REORGANIZE),
    [19] = CREATE("PAGE_CREATE", REDUNDANT, BTREE),
    [20] = TYPE("UNDO_INSERT", UNDO_APPEND),
    [21] = TYPE("UNDO_ERASE_END", UNDO_ERASE_END),
    [22] = TYPE("UNDO_INIT", UNDO_INIT),
    [24] = TYPE("UNDO_HDR_REUSE", UNDO_LOG_REUSE),
    [25] = TYPE("UNDO_HDR_CREATE", UNDO_LOG_CREATE),
    [26] = REDUNDANT("REC_MIN_MARK", MARK_MINIMUM),
    [27] = TYPE("IBUF_BITMAP_INIT", BITMAP_INIT),
    [29] = TYPE("INIT_FILE_PAGE", INIT_ALWAYS),
    [30] = TYPE("WRITE_STRING", WRITE_STRING),
    [31] = TYPE("MULTI_REC_END", END),
    [32] = TYPE("DUMMY", DUMMY),
    [35] = TYPE("FILE_DELETE", FILE_DELETE),
    [36] = COMPACT("COMP_REC_MIN_MARK", MARK_MINIMUM),
    [37] = CREATE("COMP_PAGE_CREATE", COMPACT, BTREE),
    [38] = WITH_LAYOUT("COMP_REC_INSERT", INSERT),
    [39] = WITH_LAYOUT("COMP_REC_CLUST_DELETE_MARK", MARK_CLUSTERED),
    [41] = WITH_LAYOUT("COMP_REC_UPDATE_IN_PLACE", UPDATE),
    [42] = WITH_LAYOUT("COMP_REC_DELETE", DELETE),
    [43] = WITH_LAYOUT("COMP_LIST_END_DELETE", DELETE_TO_END),
    [44] = WITH_LAYOUT("COMP_LIST_START_DELETE", DELETE_FROM_START),
    [45] = WITH_LAYOUT("COMP_LIST_END_COPY_CREATED", INSERT_LIST),
    [46] = WITH_LAYOUT("COMP_PAGE_REORGANIZE", REORGANIZE),
    [48] = SIZED("ZIP_WRITE_NODE_PTR", ZIP_WRITE_COLUMN, CHILD_POINTER_SIZE),
    [49] = SIZED("ZIP_WRITE_BLOB_PTR", ZIP_WRITE_COLUMN, BLOB_POINTER_SIZE),
    [50] = TYPE("ZIP_WRITE_HEADER", ZIP_WRITE_HEADER),
    [51] = TYPE("ZIP_PAGE_COMPRESS", ZIP_IMAGE),
    [52] = WITH_LAYOUT("ZIP_PAGE_COMPRESS_NO_DATA", ZIP_COMPRESS),
    [53] = WITH_LAYOUT("ZIP_PAGE_REORGANIZE", ZIP_REORGANIZE),
    [57] = CREATE("PAGE_CREATE_RTREE", REDUNDANT, RTREE),
    [58] = CREATE("COMP_PAGE_CREATE_RTREE", COMPACT, RTREE),
    [59] = TYPE("INIT_FILE_PAGE2", INIT),
    [61] = TYPE("INDEX_LOAD", INDEX_LOAD),
};

/* MySQL 5.7, and MariaDB 10.2 to 10.4 */
static const struct legacy_type types_5_7[LEGACY_TYPE_MASK + 1] = {
    [23] = TYPE("UNDO_HDR_DISCARD", UNDO_LOG_DISCARD),
    [40] = WITH_LAYOUT("COMP_REC_SEC_DELETE_MARK", MARK_SECONDARY),
    [47] = TYPE("FILE_CREATE2", FILE_CREATE),
    [54] = TYPE("FILE_RENAME2", FILE_RENAME),
    [55] = TYPE("FILE_NAME", FILE_NAME),
    [56] = TYPE("CHECKPOINT", CHECKPOINT),
    [60] = TYPE("TRUNCATE", TRUNCATE),
    [62] = SIZED("ZIP_WRITE_TRX_ID", ZIP_WRITE_COLUMN, SYSTEM_COLUMNS_SIZE),
    [63] = TYPE("MEMSET", MEMSET),
    [64] = TYPE("INIT_FREE_PAGE", FREE),
    [100] = SIZED("FILE_WRITE_CRYPT_DATA", CRYPT_DATA, CRYPT_DATA_SIZE),
};

/* MySQL 8 and 9. From 8.0.29 on, those from 67 replace the common ones for index records. */
static const struct legacy_type types_8[LEGACY_TYPE_MASK + 1] = {
    [33] = TYPE("FILE_CREATE", FILE_CREATE),
    [34] = TYPE("FILE_RENAME", FILE_RENAME),
    [62] = TYPE("TABLE_DYNAMIC_META", TABLE_METADATA),
    [63] = CREATE("PAGE_CREATE_SDI", REDUNDANT, SDI),
    [64] = CREATE("COMP_PAGE_CREATE_SDI", COMPACT, SDI),
    [65] = TYPE("FILE_EXTEND", FILE_EXTEND),
    [67] = IN_LAYOUT("REC_INSERT", INSERT),
    [68] = IN_LAYOUT("REC_CLUST_DELETE_MARK", MARK_CLUSTERED),
    [69] = IN_LAYOUT("REC_DELETE", DELETE),
    [70] = IN_LAYOUT("REC_UPDATE_IN_PLACE", UPDATE),
    [71] = IN_LAYOUT("LIST_END_COPY_CREATED", INSERT_LIST),
    [72] = IN_LAYOUT("PAGE_REORGANIZE", REORGANIZE),
    [73] = IN_LAYOUT("ZIP_PAGE_REORGANIZE", ZIP_REORGANIZE),
    [74] = IN_LAYOUT("ZIP_PAGE_COMPRESS_NO_DATA", ZIP_COMPRESS),
    [75] = IN_LAYOUT("LIST_END_DELETE", DELETE_TO_END),
    [76] = IN_LAYOUT("LIST_START_DELETE", DELETE_FROM_START),
};

const struct legacy_type *legacy_type_of(enum record_syntax syntax, uint8_t first_byte)
{
    unsigned number = first_byte & LEGACY_TYPE_MASK;
    if (common_types[number].name)
        return &common_types[number];
    const struct legacy_type *own = syntax == SYNTAX_8 ? &types_8[number] : &types_5_7[number];
    return own->name ? own : &common_types[0];
}
