/* Makes Criterion and the sanitizers work together. */
#include <stdlib.h>

const char *__asan_default_options(void);
const char *__tsan_default_options(void);

/* Criterion ignores the exit status of a test that has passed, so a leak found at exit, or a race,
 * would only be printed. These make them fail the run. */
const char *__asan_default_options(void)
{
    return "abort_on_error=1";
}

const char *__tsan_default_options(void)
{
    return "halt_on_error=1:abort_on_error=1";
}

#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif
#endif

#if (defined(UNDER_THREAD_SANITIZER) || defined(__SANITIZE_THREAD__)) && defined(__x86_64__)
enum { FIRST_SLOT = 0x366000, SLOTS = 0x1000 }; /* 0x566000000000 to 0x567000000000 */

/* Criterion maps the memory that it shares with each test at 0x200000000000 + rand_r() * 16 MiB.
 * ThreadSanitizer forbids nearly all of those addresses, and Criterion crashes on the refusal. This
 * rand_r() keeps it inside the range that the sanitizer leaves to programs on x86-64, so tests must
 * take their own random numbers from elsewhere. */
int rand_r(unsigned *seed)
{
    return FIRST_SLOT + (int)(++*seed % SLOTS);
}
#endif
