#include "output/wrap.h"

#include <string.h>

enum {
    LINE_COLUMNS = 80
};

void print_wrapped(FILE *out, const char *label, int indent, const char *text)
{
    int column = fprintf(out, "%s", label);
    if (column > indent) {
        fputc('\n', out);
        column = 0;
    }
    while (*(text += strspn(text, " "))) {
        int word_length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + word_length > LINE_COLUMNS) {
            fputc('\n', out);
            column = 0;
        }
        int space_count = column <= indent ? indent - column : 1;
        column += space_count + word_length;
        fprintf(out, "%*s%.*s", space_count, "", word_length, text);
        text += word_length;
    }
    fputc('\n', out);
}
