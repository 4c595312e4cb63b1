/* The text files of a backup, as an editor may have left them: with a byte order mark, any line
 * ends, other spacing, or no final newline. The functions cut up the text that they are given. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* No text file of a backup comes near this. */
enum { TEXT_FILE_MAX = 1 << 20 };

/* The next line that is not blank, trimmed; NULL at the end. Advances `*cursor`. */
char *text_next_line(char **cursor);

/* Splits a line at its first "=", and trims both sides. The value is "" if there is no "=". */
void text_split_pair(char *line, char **key, char **value);

/* Decimal digits and nothing else. */
bool text_to_u64(const char *text, uint64_t *out);

/* The same, with an optional K, M, G or T (powers of 1024), and then an optional B or iB. */
bool text_to_size(const char *text, uint64_t *out);
