#include "commands/doctor/findings.h"

#include "base/clock.h"
#include "base/text.h"
#include "run/worker_process.h"

#define PATIENCE_NS (20 * NS_PER_SECOND)

static void ask_verbs(struct fabric *fabric)
{
    struct worker_process process;
    struct error error;
    if (!process_start("verbs", false, &process, &error))
        return;
    if (process_await(&process, NULL, PATIENCE_NS, &error))
        TEXT_FORMAT(fabric->verbs, "%.*s", (int)process.reply.bytes,
                    (const char *)process.reply.body);
    else
        TEXT_FORMAT(fabric->verbs, VERBS_HEADING VERBS_EVERY_DEVICE " " VERBS_UNUSABLE " %.300s\n",
                    error.message);
    process_end(&process, &error);
}

const struct fabric *fabric_examine(const struct machine *machine)
{
    static struct fabric fabric;
    if (!machine_has_own_host(machine))
        return NULL;
    fabric_read(machine->files, &fabric);
    if (!machine->files && fabric_has_ports(&fabric))
        ask_verbs(&fabric);
    return &fabric;
}
