/* The matrix of link and engine. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "commands/topo/report.h"
#include "output/table.h"

enum {
    MAX_ENGINE_LIST_COLUMNS = 12
};

struct symbol {
    const char *mark;
    const char *meaning;
};

static const struct symbol LINK_SYMBOLS[] = {
    [LINK_CLASS_LOCAL] = {"L", "local"},
    [LINK_CLASS_HOST] = {"H", "host"},
    [LINK_CLASS_FAR_HOST] = {"F", "far host"},
    [LINK_CLASS_PACKAGE] = {"S", "same package"},
    [LINK_CLASS_XGMI] = {"X", "xGMI"},
    [LINK_CLASS_PCIE_PEER] = {"P", "PCIe"},
    [LINK_CLASS_NO_PATH] = {"-", "no peer path"},
};

static const struct symbol RULE_SYMBOLS[] = {
    [RULE_NONE] = {"", NULL},
    [RULE_PINNED] = {"=", "pinned"},
    [RULE_DRIVER] = {"?", "driver (it picks an engine and does not say which)"},
    [RULE_TUNED] = {"t", "tuned"},
    [RULE_RECOMMENDED] = {"", "recommended"},
    [RULE_POOL] = {"+", "pool"},
    [RULE_FALLBACK] = {"*", "fallback"},
};

/* The letter that tells a kind of link from the others of its class; 0 if it has the class alone.
 */
static char letter_of(const struct grid *grid, size_t kind)
{
    char letter = 'a';
    size_t count = 0;
    for (size_t i = 0; i < grid->link_kind_count; i++) {
        if (grid->link_kinds[i].link_class != grid->link_kinds[kind].link_class)
            continue;
        count++;
        if (i < kind)
            letter++;
    }
    return (char)(count > 1 ? letter : 0);
}

static void write_kinds(FILE *out, const struct grid *grid)
{
    for (size_t i = 0; i < grid->link_kind_count; i++) {
        const struct grid_link_kind *kind = &grid->link_kinds[i];
        if (letter_of(grid, i))
            print_wrapped(
                out,
                text_of("       %s%c", LINK_SYMBOLS[kind->link_class].mark, letter_of(grid, i))
                    .text,
                10, kind->text[0] ? kind->text : "the others");
    }
}

static struct text cell_text(const struct grid *grid, const struct grid_cell *cell)
{
    struct text result = {""};
    for (size_t i = 0; i < COUNT_OF(LINK_SYMBOLS); i++)
        if (cell->link_classes >> i & 1)
            TEXT_APPEND(result.text, "%s", LINK_SYMBOLS[i].mark);
    for (size_t i = 0; i < grid->link_kind_count; i++)
        if (cell->link_kinds >> i & 1 && letter_of(grid, i))
            TEXT_APPEND(result.text, "%c", letter_of(grid, i));
    struct text engines = engine_mask_text(cell->engines);
    if (strlen(engines.text) > MAX_ENGINE_LIST_COLUMNS)
        TEXT_APPEND(result.text, "%d..%d", __builtin_ctzll(cell->engines),
                    63 - __builtin_clzll(cell->engines));
    else if (cell->engines)
        TEXT_APPEND(result.text, "%s", engines.text);
    for (size_t i = 0; i < COUNT_OF(RULE_SYMBOLS); i++)
        if (cell->rules >> i & 1)
            TEXT_APPEND(result.text, "%s", RULE_SYMBOLS[i].mark);
    return result;
}

static void write_legend(FILE *out, const char *title, const struct symbol *symbols, size_t count,
                         unsigned used)
{
    char text[300] = "";
    for (size_t i = 0; i < count; i++)
        if ((used >> i & 1) && symbols[i].meaning)
            TEXT_APPEND(text, "%s%s %s", text[0] ? ", " : "",
                        symbols[i].mark[0] ? symbols[i].mark : "unmarked", symbols[i].meaning);
    print_wrapped(out, title, (int)strlen(title) + 1, text);
}

void topo_write_matrix(FILE *out, const struct machine *machine, const struct survey *survey)
{
    struct grid grid;
    grid_make(machine, survey, &grid);
    size_t side = grid.host + 1;
    struct grid_cell used = {0};
    struct table table = {.layout = "l|l"};
    for (size_t to = 0; to < side; to++)
        table_add(&table, "\t%s", grid_name(&grid, to).text);
    for (size_t i = 0; i < side * side; i++) {
        used.link_classes |= grid.cells[i].link_classes;
        used.rules |= grid.cells[i].rules;
        if (i % side == 0)
            table_add(&table, "\n%s", grid_name(&grid, i / side).text);
        table_add(&table, "\t%s", cell_text(&grid, &grid.cells[i]).text);
    }
    table_add(&table, "\n\n");
    fprintf(out, "\nLink and SDMA engine%s, from the row to the column:\n",
            grid.is_by_package ? "s of each package's partitions" : "");
    table_print(&table, out);
    write_legend(out, "Links:", LINK_SYMBOLS, COUNT_OF(LINK_SYMBOLS), used.link_classes);
    write_kinds(out, &grid);
    if (machine->vendor == VENDOR_NVIDIA && (used.link_classes >> LINK_CLASS_PCIE_PEER & 1))
        fprintf(out, "       P may also be NVLink; the CUDA driver does not say which.\n");
    write_legend(out, "Rules:", RULE_SYMBOLS, COUNT_OF(RULE_SYMBOLS), used.rules);
    fprintf(out, "A cell has the link's letter, the engine's number and the rule that chose it.\n"
                 "`sdmabench topo --route SRC:DST` explains one choice.\n");
    free(grid.cells);
}
