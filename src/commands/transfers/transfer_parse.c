/* The lines of a TransferBench configuration file. docs/transfers.md has the syntax. */
#include <ctype.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "commands/transfers/transfer_list.h"
#include "commands/transfers/transfer_words.h"

#define BLANKS " \t\v\f"
/* TransferBench takes these for blanks too, but not in the first column. */
#define DECORATION "()->:"

enum {
    MOST_GROUPS = 16 * MIB - 1,
    MOST_THREADS_OR_PIECES = 1024
};

struct parser {
    const struct machine *machine;
    struct transfer_list *list;
    uint32_t line;
    char *rest;               /* of the line */
    struct transfer_set next; /* gathers the label */
    size_t transfer_count;    /* in the whole list */
};

/* SRC EXE DST, before its wildcards are expanded. */
struct description {
    const char *source_text;
    const char *executor_text;
    const char *destination_text;
    struct memory_word source;
    struct executor_word executor;
    struct memory_word destination;
    uint64_t width;
    uint64_t bytes;
};

static struct text shown(const char *word)
{
    struct text text;
    if (!text_format(text.text, SHOWN_WORD_BYTES - 3, "%s", word))
        TEXT_APPEND(text.text, "...");
    text_make_printable(text.text);
    return text;
}

static bool blame(const char *word, struct error *error)
{
    return FAIL_WITHIN(error, "'%s'", shown(word).text);
}

/* Empty at the end of the line. */
static const char *next_word(struct parser *parser)
{
    char *word = parser->rest + strspn(parser->rest, BLANKS);
    parser->rest = word + strcspn(word, BLANKS);
    if (*parser->rest)
        *parser->rest++ = '\0';
    return word;
}

static bool take_word(struct parser *parser, const char *what, const char **word,
                      struct error *error)
{
    *word = next_word(parser);
    return **word ||
           FAIL(error, ERROR_INPUT,
                "the line ends where %s should be; check the number of transfers at its start",
                what);
}

/* Warns if what is left of the line, up to any #, has three words in a row like a transfer's. */
static void warn_of_lost_transfer(struct parser *parser, const char *word, const char *problem)
{
    const char *run[3] = {"", "", ""};
    size_t length = 0;
    for (; *word && *word != '#' && length < COUNT_OF(run); word = next_word(parser)) {
        run[length] = word;
        length = word_looks_like_device(word + (*word == '(')) ? length + 1 : 0;
    }
    struct transfer_list *list = parser->list;
    if (length == COUNT_OF(run) && list->warning_count++ < MOST_LIST_WARNINGS)
        TEXT_FORMAT(list->warnings[list->warning_count - 1],
                    "line %" PRIu32 ": '%s' looks like a transfer, but is skipped: %s",
                    parser->line,
                    shown(text_of("%s %s %s", run[0] + (*run[0] == '('), run[1], run[2]).text).text,
                    problem);
}

static bool take_width(struct parser *parser, uint64_t *width, struct error *error)
{
    const char *word;
    if (!take_word(parser, "a number of workgroups or threads", &word, error))
        return false;
    if (parse_count(word, 0, UINT32_MAX, width, error))
        return true;
    error_set(error, ERROR_INPUT,
              "a number of workgroups or threads should be here. A line is 'N WIDTH SRC EXE DST "
              "...', or '-N SRC EXE DST WIDTH BYTES ...' with the minus in the first column");
    return blame(word, error);
}

/* Stricter than TransferBench, which reads 1.5M as 1M and 4KB as 4 bytes. */
static bool take_bytes(struct parser *parser, uint64_t *bytes, struct error *error)
{
    const char *word;
    if (!take_word(parser, "a size", &word, error))
        return false;
    size_t digit_count = strspn(word, "0123456789");
    const char *unit = word + digit_count;
    *bytes = 0;
    if (digit_count == 0 || (*unit && (unit[1] || !strchr("KMGkmg", *unit))))
        error_set(error, ERROR_INPUT,
                  "a size must be a whole number, with K, M or G after it if you like");
    else if (strspn(word, "0") < digit_count &&
             (!parse_size(word, bytes, error) || *bytes > 1024 * GIB))
        error_set(error, ERROR_INPUT, "a size can be at most 1024G");
    else if (*bytes % 4 != 0)
        error_set(error, ERROR_INPUT, "a size must be a multiple of 4 bytes");
    else
        return true;
    return blame(word, error);
}

static bool take_description(struct parser *parser, struct description *taken, struct error *error)
{
    const struct machine *machine = parser->machine;
    if (!take_word(parser, "a source", &taken->source_text, error) ||
        !(memory_word_parse(taken->source_text, machine, &taken->source, error) ||
          blame(taken->source_text, error)) ||
        !take_word(parser, "an executor", &taken->executor_text, error) ||
        !(executor_word_parse(taken->executor_text, machine, &taken->executor, error) ||
          blame(taken->executor_text, error)) ||
        !take_word(parser, "a destination", &taken->destination_text, error) ||
        !(memory_word_parse(taken->destination_text, machine, &taken->destination, error) ||
          blame(taken->destination_text, error)))
        return false;
    const char *culprit = taken->source_text;
    if (parser->rest[strspn(parser->rest, BLANKS)] == '+') {
        culprit = next_word(parser);
        error_set(error, ERROR_INPUT, "ping-pong is not supported here; see 'sdmabench latency'");
    } else if (taken->source.count > 1) {
        error_set(error, ERROR_INPUT, "sums of several sources are not supported");
    } else if (taken->source.count + taken->destination.count == 0) {
        error_set(error, ERROR_INPUT, "a transfer needs a source or a destination");
    } else {
        return true;
    }
    return blame(culprit, error);
}

/* Sets the method, and what the width means for it. `engine` is NULL if none is named. */
static bool choose_method(const struct description *description, const uint32_t *engine,
                          const struct node *gpu, struct listed_transfer *transfer,
                          struct error *error)
{
    char letter = description->executor.device.letter;
    uint32_t width = (uint32_t)description->width;
    transfer->method = letter == 'G'   ? METHOD_KERNEL
                       : letter == 'C' ? METHOD_CPU
                       : letter == 'H' ? METHOD_SDMA
                       : letter == 'S' ? METHOD_SDMA_GPU
                       : engine        ? METHOD_ROCR
                                       : METHOD_RUNTIME;
    transfer->asks_for_engine = letter == 'D' && !engine;
    transfer->group_count = letter == 'G' ? width : 0;
    transfer->thread_count = letter == 'C' ? width : 0;
    transfer->piece_count = letter == 'B' ? (uint32_t)max_u64(width, 1) : 0;
    if (transfer->group_count > MOST_GROUPS ||
        transfer->thread_count + transfer->piece_count > MOST_THREADS_OR_PIECES)
        return FAIL(error, ERROR_INPUT, "its width can be at most %d",
                    letter == 'G' ? MOST_GROUPS : MOST_THREADS_OR_PIECES);
    if (!engine)
        return true;
    /* D has ROCr's numbers, in which the first two engines change places; see method/rocr.c. */
    uint32_t number = letter == 'D' && *engine < 2 ? 1 - *engine : *engine;
    transfer->has_engine = true;
    transfer->engine = (uint8_t)number;
    return engine_check(gpu, number, error);
}

/* Takes one choice out of a number that stands for a combination of them. */
static const uint32_t *pick(const struct choices *choices, uint64_t *combination)
{
    if (choices->count == 0)
        return NULL;
    uint64_t place = *combination % choices->count;
    *combination /= choices->count;
    return &choices->items[place];
}

/* Leaves an end that has no such part as none. */
static bool place_end(const struct machine *machine, const struct memory_word *word, size_t part,
                      uint64_t *combination, struct place *place, enum memory_kind *kind,
                      struct error *error)
{
    *place = (struct place){PLACE_NONE, 0};
    *kind = MEMORY_NONE;
    const uint32_t *index =
        part < word->count ? pick(&word->parts[part].indexes, combination) : NULL;
    return !index ||
           memory_word_place(word->parts[part].letter, *index, machine, place, kind, error);
}

/* The last wildcard changes fastest. */
static bool add_transfer(struct parser *parser, const struct description *description,
                         uint64_t combination, struct error *error)
{
    const struct machine *machine = parser->machine;
    struct transfer_set *set = &parser->next;
    size_t count = max_u64(description->destination.count, 1);
    struct placed_route placed = {.line = parser->line,
                                  .number =
                                      set->count ? set->items[set->count - 1].placed.number + 1 : 1,
                                  .destination_count = (uint32_t)count};
    struct place destinations[DESTINATION_LIMIT];
    enum memory_kind kinds[DESTINATION_LIMIT];
    for (size_t i = count; i-- > 0;)
        if (!place_end(machine, &description->destination, i, &combination, &destinations[i],
                       &kinds[i], error))
            return blame(description->destination_text, error);
    const struct executor_word *executor = &description->executor;
    const uint32_t *engine = pick(&executor->engines, &combination);
    const uint32_t *index = pick(&executor->device.indexes, &combination);
    if (!place_end(machine, &description->source, 0, &combination, &placed.route.source,
                   &placed.source_memory, error))
        return blame(description->source_text, error);
    if (!index ||
        !executor_word_place(executor->device.letter, *index, machine, &placed.executor, error))
        return blame(description->executor_text, error);

    for (size_t i = 0; i < count; i++) {
        placed.route.destination = destinations[i];
        placed.destination_memory = kinds[i];
        struct listed_transfer *transfer = APPEND(set->items, set->count, set->capacity);
        *transfer = (struct listed_transfer){placed, .destination_count = i == 0 ? count : 0,
                                             .bytes = description->bytes};
        TEXT_FORMAT(transfer->executor_word, "%s", shown(description->executor_text).text);
        if (!route_resolve_on(machine, placed.route, placed.executor, &transfer->resolved,
                              &(struct resolved_route){0}, error) ||
            !choose_method(description, engine, transfer->resolved.executor, transfer, error) ||
            !(transfer->resolved.link_class != LINK_CLASS_NO_PATH ||
              FAIL(error, ERROR_UNAVAILABLE, "it has no peer path for %s",
                   route_name(placed.route).text)))
            return blame(description->executor_text, error);
    }
    const struct listed_transfer *first = &set->items[set->count - count];
    const char *obstacle = transfer_obstacle(first, first->method);
    if (!obstacle)
        return true;
    error_set(error, ERROR_INPUT, "the method %s can't make this transfer: %s",
              METHOD_NAMES[first->method], obstacle);
    return blame(description->executor_text, error);
}

/* It stops growing once it is past the limit. */
static uint64_t times_choices(uint64_t count, const struct memory_word *word)
{
    for (size_t i = 0; i < word->count; i++)
        count = min_u64(count * word->parts[i].indexes.count, MOST_TRANSFERS_IN_LINE + 1);
    return count;
}

static bool expand(struct parser *parser, const struct description *description,
                   struct error *error)
{
    const struct executor_word *executor = &description->executor;
    uint64_t count = executor->device.indexes.count * max_u64(executor->engines.count, 1);
    count = times_choices(times_choices(count, &description->source), &description->destination);
    uint64_t entry_count = count * max_u64(description->destination.count, 1);
    bool fits_line = parser->next.count + entry_count <= MOST_TRANSFERS_IN_LINE;
    parser->transfer_count += entry_count;
    if (!fits_line || parser->transfer_count > MOST_TRANSFERS_IN_LIST) {
        error_set(error, ERROR_INPUT, "with wildcards expanded, a %s can have at most %d transfers",
                  fits_line ? "file" : "line",
                  fits_line ? MOST_TRANSFERS_IN_LIST : MOST_TRANSFERS_IN_LINE);
        return blame(text_of("%s %s %s", description->source_text, description->executor_text,
                             description->destination_text)
                         .text,
                     error);
    }
    for (uint64_t combination = 0; combination < count; combination++)
        if (!add_transfer(parser, description, combination, error))
            return false;
    return true;
}

static bool parse_set(struct parser *parser, bool is_advanced, uint64_t count, struct error *error)
{
    struct description description = {0};
    if (!is_advanced && !take_width(parser, &description.width, error))
        return false;
    for (uint64_t i = 0; i < count; i++)
        if (!take_description(parser, &description, error) ||
            (is_advanced && (!take_width(parser, &description.width, error) ||
                             !take_bytes(parser, &description.bytes, error))) ||
            !expand(parser, &description, error))
            return false;
    struct transfer_list *list = parser->list;
    parser->next.line = parser->line;
    *APPEND(list->sets, list->set_count, list->set_capacity) = parser->next;
    parser->next = (struct transfer_set){0};
    return true;
}

static void add_to_label(struct transfer_set *set, char *text)
{
    text += strspn(text, "#" BLANKS);
    for (size_t end = strlen(text); end > 0 && strchr("#" BLANKS, text[end - 1]); end--)
        text[end - 1] = '\0';
    TEXT_APPEND(set->label, "%s%s", set->label[0] && text[0] ? " " : "", text);
    text_make_printable(set->label);
}

static bool parse_line(struct parser *parser, char *line, struct error *error)
{
    if (strncmp(line, "##", 2) == 0) {
        add_to_label(&parser->next, line);
        return true;
    }
    for (char *at = line + (*line != '\0'); (at = strpbrk(at, DECORATION));)
        *at = ' ';
    parser->rest = line;
    const char *word = next_word(parser);
    const char *digits = word + (*word == '-' || *word == '+');
    uint64_t count;
    if (!isdigit((unsigned char)*digits)) {
        warn_of_lost_transfer(parser, word,
                              "the line does not start with the number of its transfers");
        return true;
    }
    if (!parse_count(digits, 0, MOST_TRANSFERS_IN_LINE, &count, error)) {
        error_set(error, ERROR_INPUT,
                  "a line that starts with a digit must give the number of its transfers, which is "
                  "at most %d",
                  MOST_TRANSFERS_IN_LINE);
        return blame(word, error);
    }
    if (count > 0 && !parse_set(parser, *word == '-', count, error))
        return false;
    warn_of_lost_transfer(parser, next_word(parser),
                          "the number at the start of the line does not count it");
    return true;
}

bool transfer_list_parse(const char *text, size_t bytes, const struct machine *machine,
                         struct transfer_list *list, struct error *error)
{
    *list = (struct transfer_list){0};
    struct parser parser = {.machine = machine, .list = list};
    char *copy = memcpy(NEW_ARRAY(char, bytes + 1), text, bytes);
    bool is_sound = true;
    for (char *line = copy; is_sound && line < copy + bytes;) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
        is_sound = *end || end == copy + bytes ||
                   FAIL(error, ERROR_INPUT, "it has a NUL byte, so this is not a text file");
        *end = '\0';
        parser.line++;
        is_sound = is_sound && parse_line(&parser, line, error);
        line = next;
    }
    free(parser.next.items);
    free(copy);
    if (!is_sound)
        return FAIL_WITHIN(error, "line %" PRIu32, parser.line);
    return list->set_count > 0 ||
           FAIL(error, ERROR_INPUT, "it has no transfers; a line looks like '1 4 (G0->G0->G1)'");
}

void transfer_list_free(struct transfer_list *list)
{
    for (size_t i = 0; i < list->set_count; i++)
        free(list->sets[i].items);
    free(list->sets);
    *list = (struct transfer_list){0};
}
