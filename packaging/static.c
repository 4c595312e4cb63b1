/* Linked into the static program only. Even a static glibc loads modules from the host, for user
 * names and character sets, as OpenSSL does for its providers. Those were built for another glibc,
 * and could crash us. So every attempt fails, as if there were no such module. */
#include <stddef.h>

void *__wrap___libc_dlopen_mode(const char *name, int mode);
void *__wrap_dlopen(const char *name, int mode);

void *__wrap___libc_dlopen_mode(const char *name, int mode)
{
    (void)name;
    (void)mode;
    return NULL;
}

void *__wrap_dlopen(const char *name, int mode)
{
    return __wrap___libc_dlopen_mode(name, mode);
}
