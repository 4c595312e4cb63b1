/* The input is the words of a command line, each ended by a NUL, and then the text of every option
 * file. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/args/invocation.h"
#include "support/bytes.h"
#include "support/path.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { WORDS_MAX = 64, FILE_MAX = 2048 };

/* Every path is a file with the one text. */
struct one_file_fs {
    struct fs fs;
    const char *text;
    size_t size;
    size_t *offset;
};

static int64_t call_one_file(const struct fs *fs, const struct fs_call *call)
{
    const struct one_file_fs *file = (const struct one_file_fs *)fs;
    size_t size = min_u64(call->size, file->size - *file->offset);
    switch (call->op) {
    case FS_OPEN:
        *file->offset = 0;
        return 3;
    case FS_STAT:
        *(struct stat *)call->buffer =
            (struct stat){.st_mode = S_IFREG | 0600, .st_size = (off_t)file->size};
        return 0;
    case FS_READ_NEXT:
        memcpy(call->buffer, file->text + *file->offset, size);
        *file->offset += size;
        return (int64_t)size;
    case FS_RESOLVE:
        snprintf(call->buffer, PATH_MAX, "%s", call->path);
        return 0;
    default:
        return -ENOENT;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = calloc(1, size + 1);
    if (!text)
        abort();
    if (size)
        memcpy(text, data, size);
    const char *words[WORDS_MAX] = {"xbprepare"};
    int count = 1;
    const char *at = text;
    for (; at + strlen(at) < text + size && count < WORDS_MAX; at += strlen(at) + 1)
        words[count++] = at;

    size_t offset = 0;
    struct one_file_fs file = {{call_one_file}, at, min_u64(strlen(at), FILE_MAX), &offset};
    struct invocation invocation;
    struct report report;
    struct error err;
    report_init(&report, NULL);
    bool runs = invocation_parse(&invocation, count, words, &file.fs, &report, &err) &&
                !given(&invocation, OPTION_HELP) && !given(&invocation, OPTION_VERSION);
    /* A base, and an incremental only for a prepare. */
    size_t most = invocation.command == COMMAND_APPLY ? 2 : 1;
    if (runs && invocation.vendor && (!invocation.paths.count || invocation.paths.count > most))
        abort();
    invocation_free(&invocation);
    report_free(&report);
    free(text);
    return 0;
}
