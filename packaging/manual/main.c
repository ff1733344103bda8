/* Usage: write_manual MAN_DIR COMPLETION_DIR. Part of the build; it is not installed. */
#include <limits.h>
#include <stdlib.h>

#include "base/text.h"
#include "manual.h"

static FILE *create(const char *folder, const char *name)
{
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    return file;
}

static void finish(FILE *file)
{
    if (ferror(file) || fclose(file) != 0) {
        perror("write_manual");
        exit(EXIT_FAILURE);
    }
}

static void write_file(const char *folder, const char *name, void (*print)(FILE *))
{
    FILE *file = create(folder, name);
    print(file);
    finish(file);
}

int main(int word_count, char **words)
{
    if (word_count != 3) {
        fputs("Usage: write_manual MAN_DIR COMPLETION_DIR\n", stderr);
        return EXIT_FAILURE;
    }
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        FILE *file = create(words[1], text_of("sdmabench-%s.1", COMMANDS[id]->name).text);
        man_print_command(id, file);
        finish(file);
    }
    /* bash-completion loads the file that has the command's name. */
    write_file(words[2], "sdmabench", completion_print);
    write_file(words[2], "kfdsim", completion_print);
    write_file(words[1], "kfdsim.1", man_print_kfdsim);
    write_file(words[1], "sdmabench.1", man_print_overview); /* last: the build watches it */
    return EXIT_SUCCESS;
}
