/* Parsing is most of the work, so threads share the files out. */
#include <pthread.h>
#include <sched.h>

#include "base/memory.h"
#include "commands/compare/comparison.h"

enum {
    MOST_THREADS = 8
};

struct loading {
    pthread_mutex_t lock;
    struct comparison *comparison;
    size_t next;
};

static void load_one(struct loading *loading, struct run_summary *run)
{
    struct error error;
    struct saved_run saved;
    if (!saved_load(run->path, &saved, &error)) {
        if (error.kind == ERROR_UNAVAILABLE)
            exit_for_lack_of_memory();
        run->flaw = copy_text(error.message);
        return;
    }
    if (saved_has_measurements(&saved)) {
        pthread_mutex_lock(&loading->lock);
        run_summarise(&saved, &loading->comparison->names, run);
        pthread_mutex_unlock(&loading->lock);
    } else if (run->is_from_folder) {
        run->is_left_out = true;
    } else {
        run->flaw = copy_text(
            text_of("%s: it is from '%s', and holds no measurements", run->path, saved.command)
                .text);
    }
    saved_free(&saved);
}

static void *load_some(void *argument)
{
    struct loading *loading = argument;
    for (size_t next; (next = __atomic_fetch_add(&loading->next, 1, __ATOMIC_RELAXED)) <
                      loading->comparison->run_count;)
        load_one(loading, &loading->comparison->runs[next]);
    return NULL;
}

/* The fewer kind is set aside. In a tie, the first file decides. */
static void set_aside_other_kind(struct comparison *comparison)
{
    size_t counts[2] = {0}; /* by is_simulated */
    const struct run_summary *firsts[2] = {0};
    for (const struct run_summary *run = comparison->runs + comparison->run_count;
         run-- > comparison->runs;) {
        if (run->rows) {
            counts[run->is_simulated]++;
            firsts[run->is_simulated] = run;
        }
    }
    if (!firsts[false] || !firsts[true])
        return;
    bool keeps_simulated =
        counts[true] != counts[false] ? counts[true] > counts[false] : firsts[true] < firsts[false];
    for (struct run_summary *run = comparison->runs; run < comparison->runs + comparison->run_count;
         run++)
        if (run->rows && run->is_simulated != keeps_simulated)
            run->flaw = copy_text(
                text_of("%s is simulated and %s is from real hardware; they can't be compared",
                        (run->is_simulated ? run : firsts[true])->path,
                        (run->is_simulated ? firsts[false] : run)->path)
                    .text);
}

void comparison_load(struct comparison *comparison)
{
    struct loading loading = {PTHREAD_MUTEX_INITIALIZER, comparison, 0};
    cpu_set_t cpus;
    size_t cpu_count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
    size_t wanted_count =
        min_u64(min_u64(cpu_count, MOST_THREADS), comparison->run_count / MOST_THREADS);
    pthread_t helpers[MOST_THREADS];
    size_t helper_count = 0;
    while (helper_count + 1 < wanted_count &&
           pthread_create(&helpers[helper_count], NULL, load_some, &loading) == 0)
        helper_count++;
    load_some(&loading);
    for (size_t i = 0; i < helper_count; i++)
        pthread_join(helpers[i], NULL);

    if (comparison->run_count > 0)
        set_aside_other_kind(comparison);
    size_t kept_count = 0;
    for (size_t i = 0; i < comparison->run_count; i++) {
        struct run_summary *run = &comparison->runs[i];
        if (run->flaw)
            json_array_append_new(comparison->bad_files,
                                  json_pack("{so so}", "file", json_printable(run->path), "reason",
                                            json_printable(run->flaw)));
        if (run->flaw || run->is_left_out)
            run_summary_free(run);
        else
            comparison->runs[kept_count++] = *run;
    }
    comparison->run_count = kept_count;
}
