#include "store/wrapping.h"

#include "store/tar.h"
#include "store/xbstream.h"

/* A wrapping that needs a secret of the user's, or a program of its own. */
struct foreign {
    const char *magic;
    const char *what;
    const char *hint;
};

#define PIPE(command) "unwrap it in a pipe: " command " | xbprepare restore - --datadir DIR"
#define OPENSSL "encrypted by openssl", PIPE("openssl enc -d -CIPHER [-a] [-pbkdf2] -in FILE")
#define GPG "encrypted by gpg", PIPE("gpg --decrypt FILE")
#define AGE "encrypted by age", PIPE("age --decrypt -i KEY FILE")

static const struct foreign binary_gpg = {"", GPG};
static const struct foreign foreigners[] = {
    {"Salted__", OPENSSL},
    {"U2FsdGVkX1", OPENSSL}, /* the same in base64 */
    {"-----BEGIN PGP MESSAGE", GPG},
    {"age-encryption.org/", AGE},
    {"-----BEGIN AGE ENCRYPTED", AGE},
    {"7z\xbc\xaf\x27\x1c", "a 7z archive", PIPE("7z x -so FILE")},
    {"PK\x03\x04", "a zip archive", PIPE("unzip -p FILE")},
    {"XBCRYP0", "encrypted as a whole by xbcrypt",
     PIPE("xbcrypt --decrypt -a CIPHER -f KEY -i FILE")},
};

/* OpenPGP has no magic. A message begins with a packet that holds its key: a byte for the packet's
 * kind, one or two for its length, and its version (RFC 9580, 4.2, 5.1 and 5.3). */
static bool begins_as_gpg(const struct reader *reader)
{
    enum { SEEN = 8, PAGE_NUMBER = 4, TWO_BYTE_LENGTH = 192, VERSION_MIN = 3, VERSION_MAX = 6 };
    const uint8_t *bytes = reader_bytes(reader);
    /* A tablespace begins with a checksum, which may be anything, and then the page number 0. */
    if (reader_available(reader) < SEEN || get_be32(bytes + PAGE_NUMBER) == 0)
        return false;
    uint8_t version = 0;
    if (bytes[0] == 0x84 || bytes[0] == 0x8c)
        version = bytes[2];
    else if (bytes[0] == 0x85)
        version = bytes[3];
    else if (bytes[0] == 0xc1 || bytes[0] == 0xc3)
        version = bytes[1] < TWO_BYTE_LENGTH ? bytes[2] : bytes[3];
    return version >= VERSION_MIN && version <= VERSION_MAX;
}

static const struct foreign *find_foreign(const struct reader *reader)
{
    for (size_t i = 0; i < COUNT_OF(foreigners); i++)
        if (reader_starts_with(reader, foreigners[i].magic))
            return &foreigners[i];
    return begins_as_gpg(reader) ? &binary_gpg : NULL;
}

/* Even a part of the magic counts: that is a stream cut very early. */
static bool begins_as_stream(const struct reader *reader)
{
    size_t seen = min_u64(reader_available(reader), XBSTREAM_MAGIC_SIZE);
    return seen > 0 && memcmp(reader_bytes(reader), XBSTREAM_MAGIC, seen) == 0;
}

static bool detect_holding(struct reader *reader, enum holding *holds, struct error *err)
{
    *holds = HOLDS_OTHER;
    if (!reader_fill(reader, XBSTREAM_MAGIC_SIZE, err))
        return false;
    if (begins_as_stream(reader))
        *holds = HOLDS_XBSTREAM;
    else if (!reader_fill(reader, TAR_BLOCK, err))
        return false;
    else if (tar_begins(reader))
        *holds = HOLDS_TAR;
    else if (find_foreign(reader))
        *holds = HOLDS_FOREIGN;
    return true;
}

bool wrapping_refuse(const struct reader *reader, struct error *err)
{
    const struct foreign *foreign = find_foreign(reader);
    error_format(err, CODE_UNSUPPORTED, 0, "it is %s", foreign->what);
    err->hint = foreign->hint;
    return false;
}

bool wrapping_open(struct reader **stack, const struct decoder_options *options,
                   enum packing *packing, enum holding *holds, struct error *err)
{
    *holds = HOLDS_OTHER;
    if (!decoder_detect(*stack, packing, err))
        return false;
    /* The key of --decrypt-key-file is for single files, so xbcrypt counts as foreign here. */
    if (*packing != PACKING_XBCRYPT && !decoder_push(stack, *packing, options, err))
        return false;
    return detect_holding(*stack, holds, err);
}

struct file_start wrapping_of_file(const struct context *context, const char *path)
{
    struct file_start start = {0};
    struct source source;
    struct error ignored;
    if (!source_open_file(&source, context->fs, path, FILE_READ, &ignored))
        return start;
    struct reader *stack = reader_of_source(&source, 4 * KIB);
    struct decoder_options options = {.memory = context->memory};
    if (stack && wrapping_open(&stack, &options, &start.packing, &start.holds, &ignored)) {
        start.may_be_backup = start.holds != HOLDS_OTHER;
        start.is_blank = all_zero(reader_bytes(stack), reader_available(stack));
    } else {
        start.may_be_backup = start.packing != PACKING_NONE;
    }
    reader_close(stack);
    source_close(&source);
    return start;
}
