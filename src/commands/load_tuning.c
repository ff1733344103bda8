#include "commands/run.h"

bool load_tuning(const struct options *options, const struct machine *machine,
                 struct tuning **tuning, struct error *error)
{
    *tuning = NULL;
    if (!options->tuning_path)
        return true;
    if (!tuning_load(options->tuning_path, machine, tuning, error))
        return false;
    if (tuning_warning(*tuning))
        warn("tuning file %s: %s", options->tuning_path, tuning_warning(*tuning));
    return true;
}
