/* RocksDB's MANIFEST: a log of the .sst files that were added and dropped. */
#pragma once

#include "support/vec.h"
#include "tables/engines/table_file.h"

struct sst {
    uint64_t number;
    uint64_t size;
    uint64_t family;   /* the column family */
    uint64_t sequence; /* of the change in the MANIFEST */
    bool dropped;
};

struct ssts {
    VEC(struct sst) live;
};

/* Lists nothing if the file has a kind of change that is unknown here. The caller frees the list.
 */
bool rocksdb_read_manifest(struct table_file *file, struct ssts *out, struct error *err);
