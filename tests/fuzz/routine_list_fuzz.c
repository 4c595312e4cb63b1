/* The input is the start of mysql.proc's index file, and then its data file. */
#include "tables/engines/routine_list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { INDEX_SIZE = 2048 };

static bool visit(void *context, bool is_event, const char *database, const char *name,
                  struct error *err)
{
    (void)context, (void)is_event, (void)err;
    if (strlen(database) > UINT8_MAX || strlen(name) > UINT8_MAX)
        abort();
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct routine_table table = {.visit = visit};
    if (size < INDEX_SIZE)
        return 0;
    table_file_over(&table.index, data, INDEX_SIZE);
    table_file_over(&table.data, data + INDEX_SIZE, size - INDEX_SIZE);
    struct error err;
    if (!routines_list_myisam(&table, &err) && !error_is_damage(&err))
        abort();
    if (!routines_list_aria(&table, &err) && !error_is_damage(&err))
        abort();
    return 0;
}
