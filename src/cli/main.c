#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/stop.h"
#include "cli/help.h"
#include "cli/spare_libraries.h"

/* Starts this command again under kfdsim, without its --simulate. Returns only on failure. */
static enum exit_code run_simulated(const char *machine, int word_count, char **words)
{
    struct error error;
    char launcher[PATH_MAX];
    char self[PATH_MAX];
    if (!installed_path("bin/kfdsim", launcher, sizeof launcher, &error) ||
        !installed_path("bin/sdmabench", self, sizeof self, &error))
        return complain(&error);
    char *const start[] = {launcher, "--machine", (char *)machine, "--", self};
    char **line = NEW_ARRAY(char *, COUNT_OF(start) + (size_t)word_count);
    char **next = mempcpy(line, start, sizeof start);
    for (int i = 1; i < word_count; i++) {
        if (strcmp(words[i], "--simulate") == 0)
            i++;
        else if (strncmp(words[i], "--simulate=", strlen("--simulate=")) != 0)
            *next++ = words[i];
    }
    execv(launcher, line);
    error_set(&error, ERROR_UNAVAILABLE, "can't start %s: %s", launcher, strerror(errno));
    free(line);
    return complain(&error);
}

static enum exit_code run_here(const struct options *options)
{
    offer_spare_libraries();
    return command_run(options);
}

static void *allocate_for_json(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        exit_for_lack_of_memory();
    return memory;
}

int main(int word_count, char **words)
{
    /* A closed pipe or a file-size limit must come back as an error that can be reported. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Jansson's setters would drop a value that could not be made, and say nothing. */
    json_set_alloc_funcs(allocate_for_json, free);

    struct options options;
    struct error error;
    enum exit_code code = EXIT_FINE;
    if (!options_parse(word_count, words, &options, &error))
        code = complain(&error);
    else if (options.help)
        help_print(&options, stdout);
    else if (options.version)
        puts("sdmabench " SDMABENCH_VERSION);
    else if (options.simulate)
        code = run_simulated(options.simulate, word_count, words);
    else
        code = run_here(&options);
    if (code == EXIT_CANNOT_RUN && options.ctest && !options.expected_gpu_count)
        code = EXIT_CTEST_SKIP;
    options_free(&options);

    /* Ending by the signal lets a calling shell stop its own loop. */
    if (stop_signal() != 0) {
        signal(stop_signal(), SIG_DFL);
        raise(stop_signal());
    }
    return (int)code;
}
