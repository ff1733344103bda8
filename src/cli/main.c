#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/stop.h"
#include "cli/help.h"
#include "cli/spare_libraries.h"
#include "commands/run.h"
#include "commands/tracing.h"
#include "output/file.h"

static enum exit_code (*const RUNNERS[COMMAND_COUNT])(const struct options *, FILE *) = {
    [COMMAND_BENCH] = run_bench,     [COMMAND_TOPO] = run_topo,
    [COMMAND_DOCTOR] = run_doctor,   [COMMAND_ENGINES] = run_engines,
    [COMMAND_LATENCY] = run_latency, [COMMAND_OVERLAP] = run_overlap,
    [COMMAND_TUNE] = run_tune,       [COMMAND_CHECK] = run_check,
    [COMMAND_COMPARE] = run_compare, [COMMAND_NET] = run_net,
    [COMMAND_REPORT] = run_report,
};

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
    char **line = calloc(1, sizeof start + (size_t)word_count * sizeof *line);
    if (line) {
        char **next = mempcpy(line, start, sizeof start);
        for (int i = 1; i < word_count; i++) {
            if (strcmp(words[i], "--simulate") == 0)
                i++;
            else if (strncmp(words[i], "--simulate=", strlen("--simulate=")) != 0)
                *next++ = words[i];
        }
        execv(launcher, line);
    }
    error_set(&error, ERROR_UNAVAILABLE, "can't start %s: %s", launcher, strerror(errno));
    free(line);
    return complain(&error);
}

static enum exit_code deliver(const char *output_path, const char *data, size_t data_bytes)
{
    struct error error;
    enum exit_code code = EXIT_FINE;
    if (output_path) {
        if (output_file_write(output_path, data, data_bytes, &error))
            return EXIT_FINE;
        code = complain(&error);
        warn("the output goes to standard output instead");
    }
    return output_stdout_write(data, data_bytes, &error) ? code : complain(&error);
}

static enum exit_code run_command(const struct options *options)
{
    struct error error;
    if ((options->output_path && !output_file_check(options->output_path, &error)) ||
        !tracing_start(options, &error))
        return complain(&error);
    offer_spare_libraries();
    struct output_buffer buffer;
    if (!output_buffer_open(&buffer, &error))
        return complain(&error);
    enum exit_code code = RUNNERS[options->command](options, buffer.out);
    if (!output_buffer_close(&buffer, &error))
        code = worse_exit_code(code, complain(&error));
    else if (buffer.bytes > 0)
        code = worse_exit_code(code, deliver(options->output_path, buffer.data, buffer.bytes));
    free(buffer.data);
    if (options->command == COMMAND_NET)
        end_net(code);
    return worse_exit_code(code, tracing_finish(options));
}

int main(int word_count, char **words)
{
    /* A closed pipe or a file-size limit must come back as an error that can be reported. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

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
        code = run_command(&options);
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
