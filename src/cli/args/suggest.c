#include "cli/args/suggest.h"

#include "support/bytes.h"
#include "support/path.h"

enum { WORD_MAX = 40, PREFIX_MIN = 3 };

/* The edits between two short words, where swapping neighbours is one. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[WORD_MAX + 1][WORD_MAX + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            uint64_t best = i + j;
            if (i && j) {
                best = min_u64(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = min_u64(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = min_u64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t length = strlen(candidate);
    if (typed_length > WORD_MAX || length > WORD_MAX)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);
    bool is_part = typed_length >= PREFIX_MIN && (strstr(candidate, suggestion->typed) ||
                                                  starts_with(suggestion->typed, candidate));
    bool is_near = distance <= (typed_length + 1) / 3;
    if ((is_part || is_near) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
