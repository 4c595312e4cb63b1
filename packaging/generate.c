#include "generate.h"

#include <string.h>

void put_escaped(const char *text, const char *special, FILE *out)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            fputc('\\', out);
        fputc(*text, out);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*generate)(FILE *out);
    } documents[] = {
        {"man", generate_man_page},
        {"findings", generate_findings},
        {"bash", generate_bash},
        {"zsh", generate_zsh},
    };
    for (size_t i = 0; argc == 3 && i < sizeof documents / sizeof *documents; i++) {
        if (strcmp(argv[1], documents[i].name) != 0)
            continue;
        FILE *out = fopen(argv[2], "w");
        if (out)
            documents[i].generate(out);
        if (out && (ferror(out) | fclose(out)) == 0)
            return 0;
        perror(argv[2]);
        return 1;
    }
    fputs("usage: xbprepare_generate man|findings|bash|zsh FILE\n", stderr);
    return 2;
}
