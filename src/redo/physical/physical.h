/* The parts of records_physical(). */
#pragma once

#include "redo/physical/record.h"

enum mtr_status physical_split(const uint8_t *bytes, size_t available, struct mtr_parts *out,
                               size_t *size, struct error *err);

/* These two are false if the record does not fit the page. */
bool physical_insert(uint8_t *bytes, uint32_t size, const struct page_record *record);
bool physical_delete(uint8_t *bytes, uint32_t size, const struct page_record *record);
