#include "innodb/record/zip_parts.h"

unsigned zip_read_number(const uint8_t *bytes, size_t size, unsigned *value)
{
    if (size >= 1 && !(bytes[0] & ZIP_NUMBER_LONG)) {
        *value = bytes[0];
        return 1;
    }
    if (size < 2)
        return 0;
    *value = get_be16(bytes) - (ZIP_NUMBER_LONG << 8);
    return 2;
}

unsigned zip_write_number(uint8_t *bytes, unsigned value, bool two_bytes)
{
    if (!two_bytes && value < ZIP_NUMBER_LONG) {
        bytes[0] = (uint8_t)value;
        return 1;
    }
    put_be16(bytes, ZIP_NUMBER_LONG << 8 | value);
    return 2;
}

static void add_cut_out(struct cut_outs *out, uint32_t start, uint32_t size)
{
    out->ranges[out->count++] = (struct cut_out){(uint16_t)start, (uint16_t)size};
}

bool zip_cut_outs_of_fields(const struct zip_page *zip, uint32_t rec,
                            const struct rec_fields *fields, struct cut_outs *out)
{
    out->size = fields->size;
    out->count = 0;
    if (zip->column_size == 0)
        return true;

    /* Either kind of column begins the field after the key. */
    unsigned column = zip->layout.key_count;
    if (column >= fields->count || fields->fields[column].size < zip->column_size)
        return false;
    add_cut_out(out, rec + fields->fields[column].start, zip->column_size);
    for (unsigned i = column + 1; i < fields->count; i++) {
        const struct field *field = &fields->fields[i];
        if (!field->external)
            continue;
        if (field->size < BLOB_POINTER_SIZE)
            return false;
        add_cut_out(out, rec + field->start + field->size - BLOB_POINTER_SIZE, BLOB_POINTER_SIZE);
    }
    return true;
}

bool zip_cut_outs(const struct zip_page *zip, const struct index_page *frame, uint32_t rec,
                  struct cut_outs *out)
{
    struct rec_fields fields;
    return fields_of_rec(frame, &zip->layout, rec, &fields) &&
           zip_cut_outs_of_fields(zip, rec, &fields, out);
}

static bool transfer_until(struct transfer *transfer, uint32_t end)
{
    if (end < transfer->at || end - transfer->at > transfer->left)
        return false;
    size_t size = end - transfer->at;
    if (transfer->to_frame)
        memcpy(transfer->frame + transfer->at, transfer->packed, size);
    else
        memcpy(transfer->packed, transfer->frame + transfer->at, size);
    transfer->at = end;
    transfer->packed += size;
    transfer->left -= size;
    return true;
}

static bool transfer_past(struct transfer *transfer, const struct cut_outs *cut_outs)
{
    for (unsigned i = 0; i < cut_outs->count; i++) {
        if (!transfer_until(transfer, cut_outs->ranges[i].start))
            return false;
        transfer->at += cut_outs->ranges[i].size;
    }
    return true;
}

bool zip_transfer_rec(struct transfer *transfer, uint32_t rec, const struct cut_outs *cut_outs)
{
    for (uint32_t end = rec - COMPACT_FIXED_SIZE; end > rec - cut_outs->size.header; end--) {
        transfer->at = end - 1;
        if (!transfer_until(transfer, end))
            return false;
    }
    transfer->at = rec;
    return transfer_past(transfer, cut_outs) && transfer_until(transfer, rec + cut_outs->size.data);
}

bool zip_transfer_heap(const struct zip_page *zip, const struct index_page *frame,
                       struct transfer *transfer)
{
    transfer->at = frame->heap_start;
    for (uint32_t i = 0; i < zip->rec_count; i++) {
        uint32_t rec = zip->recs[i].origin;
        uint32_t fixed_header = rec - COMPACT_FIXED_SIZE;
        if (transfer->to_frame && transfer->at + transfer->left <= fixed_header)
            break;
        if (!transfer_until(transfer, fixed_header))
            return false;
        transfer->at = rec;

        /* The variable header is in the frame by now, whichever the direction. */
        struct cut_outs cut_outs;
        if (zip->column_size != 0 &&
            (!zip_cut_outs(zip, frame, rec, &cut_outs) || !transfer_past(transfer, &cut_outs)))
            return false;
    }
    size_t end = transfer->to_frame ? transfer->at + transfer->left : frame->heap_top;
    return end <= frame->heap_top && transfer_until(transfer, (uint32_t)end);
}
