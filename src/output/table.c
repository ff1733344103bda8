#include "output/table.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "output/html/markup.h"

enum {
    LINE_COLUMNS = 80,
    COLUMN_LIMIT = 1024,
    MOST_OPEN_HTML_ROWS = 12,
    MOST_HTML_ROWS = 1024,
};

/* `column` is where the line has got to. */
static void wrap(FILE *out, int column, int indent, const char *text)
{
    while (*(text += strspn(text, " ")) && *text != '\n') {
        int word_length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + word_length > LINE_COLUMNS) {
            fputc('\n', out);
            column = 0;
        }
        int space_count = column <= indent ? indent - column : 1;
        column += space_count + word_length;
        fprintf(out, "%*s%.*s", space_count, "", word_length, text);
        text += word_length;
    }
}

void print_wrapped(FILE *out, const char *label, int indent, const char *text)
{
    int column = fprintf(out, "%s", label);
    if (column > indent)
        fputc('\n', out);
    wrap(out, column > indent ? 0 : column, indent, text);
    fputc('\n', out);
}

void table_add(struct table *table, const char *format, ...)
{
    char text[2048] = "";
    TEXT_APPEND_ARGUMENTS(text, format);
    RESERVE(table->text, table->bytes + strlen(text) + 1, table->capacity_bytes);
    table->bytes = (size_t)(stpcpy(table->text + table->bytes, text) - table->text);
}

#define FOR_EACH_LINE(line, table) \
    for (const char *(line) = (table)->text; (line) && *(line); (line) = after(line, "\n"))

#define FOR_EACH_CELL(cell, line) \
    for (const char *(cell) = (line); cell; \
         (cell) = (cell)[strcspn(cell, "\t\n")] == '\t' ? after(cell, "\t") : NULL)

static const char *after(const char *text, const char *end)
{
    text += strcspn(text, end);
    return text + (*text != '\0');
}

/* Colours take no room, and nor do the later bytes of a character. */
static int width_of(const char *cell)
{
    int width = 0;
    for (; !strchr("\t\n", *cell); cell++) {
        if (*cell == '\033')
            cell += strcspn(cell, "m");
        else
            width += (*cell & 0xc0) != 0x80;
    }
    return width;
}

static bool is_note(const char *line)
{
    return line[strcspn(line, "\t\n")] != '\t';
}

/* The columns that are being printed: the fixed ones, and those from `first` to before `end`. */
struct part {
    const char *layout;
    int widths[COLUMN_LIMIT];
    size_t fixed_count;
    size_t first;
    size_t end;
    int gap;
};

static char alignment_of(const char *layout, size_t column)
{
    size_t fixed_count = strcspn(layout, "|");
    const char *repeat = after(layout, "|");
    return column < fixed_count ? layout[column]
                                : repeat[(column - fixed_count) % max_u64(strlen(repeat), 1)];
}

static bool is_shown(const struct part *part, size_t column)
{
    return column < part->end && (column < part->fixed_count || column >= part->first);
}

static int gap_before(const struct part *part, size_t column)
{
    return column == 0 ? 0 : part->gap;
}

static bool fits(const struct part *part)
{
    int width = 0;
    for (size_t column = 0; column < part->end; column++)
        width += is_shown(part, column) ? gap_before(part, column) + part->widths[column] : 0;
    return width <= LINE_COLUMNS;
}

static void print_line(const struct part *part, const char *line, FILE *out)
{
    size_t column = 0;
    int start = 0;
    int printed = 0;
    FOR_EACH_CELL (cell, line) {
        size_t own = column++;
        if (!is_shown(part, own))
            continue;
        char alignment = *cell == *SPAN ? 'l' : alignment_of(part->layout, own);
        const char *text = cell + (*cell == *SPAN);
        start += gap_before(part, own);
        int from = start + (strchr("lw", alignment) ? 0 : part->widths[own] - width_of(text));
        if (alignment == 'w') {
            wrap(out, printed, from, text);
        } else if (width_of(text) > 0) {
            int space_count = from >= printed ? from - printed : 1;
            fprintf(out, "%*s%.*s", space_count, "", (int)strcspn(text, "\t\n"), text);
            printed += space_count + width_of(text);
        }
        start += part->widths[own];
    }
}

void table_print(struct table *table, FILE *out)
{
    struct part part = {.layout = table->layout, .fixed_count = strcspn(table->layout, "|")};
    size_t column_count = 0;
    FOR_EACH_LINE (line, table) {
        size_t column = 0;
        FOR_EACH_CELL (cell, is_note(line) ? NULL : line) {
            if (*cell != *SPAN && alignment_of(table->layout, column) != 'w' &&
                width_of(cell) > part.widths[column])
                part.widths[column] = width_of(cell);
            column += column + 1 < COLUMN_LIMIT;
        }
        column_count = max_u64(column_count, column);
    }
    size_t step = strlen(after(table->layout, "|"));
    part.end = part.fixed_count;
    do {
        part.first = part.end;
        part.gap = 1;
        do
            part.end = min_u64(part.end + step, COLUMN_LIMIT);
        while (step > 0 && part.end < column_count && fits(&part));
        part.end -= !fits(&part) && part.end > part.first + step ? step : 0;
        part.gap = 2;
        part.gap -= !fits(&part);
        FOR_EACH_LINE (line, table) {
            if (is_note(line))
                wrap(out, 0, (int)strspn(line, " "), line);
            else
                print_line(&part, line, out);
            fputc('\n', out);
        }
    } while (step > 0 && part.end < column_count);
    free(table->text);
}

void table_write_html(struct table *table, const char *caption, FILE *out)
{
    size_t line_count = 0;
    FOR_EACH_LINE (line, table)
        line_count++;
    size_t index = 0;
    FOR_EACH_LINE (line, table) {
        if (line_count == 1 || index > MOST_HTML_ROWS)
            break;
        if (index == 0) {
            markup(out, table->is_never_folded || line_count - 1 <= MOST_OPEN_HTML_ROWS
                            ? "<details open=''>"
                            : "<details>");
            markup(out, "<summary>%s (%zu)</summary><div class='wide'><table>", caption,
                   line_count - 1);
        }
        size_t column = 0;
        markup(out, "<tr>");
        FOR_EACH_CELL (cell, line) {
            markup(out, index ? "<td class='%s'>%s</td>" : "<th class='%s'>%s</th>",
                   alignment_of(table->layout, column++) == 'r' ? "number" : "",
                   text_of("%.*s", (int)strcspn(cell, "\t\n"), cell).text);
        }
        markup(out, "</tr>\n");
        index++;
    }
    if (index > 0)
        markup(out, "</table></div>");
    if (index > 0 && index < line_count)
        markup(out, "<p>The saved file has the other %zu.</p>", line_count - index);
    if (index > 0)
        markup(out, "</details>\n");
    free(table->text);
}
