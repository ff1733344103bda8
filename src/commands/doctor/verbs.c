#include "commands/doctor/verbs.h"

#include "base/clock.h"
#include "base/text.h"
#include "run/child.h"

#define PATIENCE_NS (20 * NS_PER_SECOND)

static void ask_verbs(struct fabric *fabric)
{
    struct child child;
    struct error error;
    if (!child_start_named("verbs", false, &child, &error))
        return;
    if (child_await(&child, NULL, PATIENCE_NS, &error))
        TEXT_FORMAT(fabric->verbs, "%.*s", (int)child.reply.bytes, (const char *)child.reply.body);
    else
        TEXT_FORMAT(fabric->verbs, VERBS_HEADING VERBS_EVERY_DEVICE " " VERBS_UNUSABLE " %.300s\n",
                    error.message);
    child_end(&child, &error);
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
