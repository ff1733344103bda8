#include "cli/commands.h"

#include <stddef.h>

#define AS(format) (1U << FORMAT_##format)
#define RESULT_FORMATS (AS(TABLE) | AS(JSON) | AS(CSV))

const char *const FORMAT_NAMES[] = {"table", "json", "csv", "dot", "html", "svg", NULL};
const char *const FORMAT_EXTENSIONS[] = {"txt", "json", "csv", "dot", "html", "svg"};

const struct command COMMANDS[] = {
    [COMMAND_BENCH] = {"bench", NULL, RESULT_FORMATS,
                       "Compare copy methods over sizes and routes (the default)",
                       "sdmabench bench --route gpu0:gpu1 --method sdma,kernel -b 64K -e 1G"},
    [COMMAND_TOPO] = {"topo", NULL, RESULT_FORMATS | AS(DOT),
                      "Show GPUs, links, and each route's engine with the rule that chose it",
                      "sdmabench topo --route gpu0:gpu1"},
    [COMMAND_DOCTOR] = {"doctor", NULL, AS(TABLE) | AS(JSON),
                        "Say why copies can't run or are slow here, and the fix",
                        "sdmabench doctor --probe --route gpu0:gpu1"},
    [COMMAND_ENGINES] = {"engines", NULL, RESULT_FORMATS,
                         "Measure every SDMA engine on every route",
                         "sdmabench engines --route gpu0:host --route gpu0:gpu1"},
    [COMMAND_LATENCY] = {"latency", NULL, RESULT_FORMATS,
                         "Time small copies by phase, and packets a second by batch size",
                         "sdmabench latency --route gpu0:gpu1 -b 1K"},
    [COMMAND_OVERLAP] = {"overlap", NULL, RESULT_FORMATS,
                         "Show what a copy and a running kernel cost each other",
                         "sdmabench overlap --route gpu0:host"},
    [COMMAND_TUNE] = {"tune", NULL, RESULT_FORMATS,
                      "Find the best engines and settings, and save them for --tuning",
                      "sdmabench tune --budget 5m --save tuning.json"},
    [COMMAND_CHECK] = {"check", NULL, RESULT_FORMATS,
                       "Pass or fail this node, naming the engine, link or GPU at fault",
                       "sdmabench check --expect-gpus 8 --baseline good.json -o %h.json"},
    [COMMAND_COMPARE] = {"compare", "A.json B.json...", AS(TABLE) | AS(JSON),
                         "Show what changed between two saved results, or a fleet's outliers",
                         "sdmabench compare before.json after.json"},
    [COMMAND_NET] = {"net", NULL, RESULT_FORMATS, "Measure UCX between nodes",
                     "srun --mpi=pmix -N 2 --ntasks-per-node 8 sdmabench net -o net.json"},
    [COMMAND_REPORT] = {"report", "RESULTS.json...", AS(HTML) | AS(SVG),
                        "Draw saved results as one HTML page, or their bandwidth as SVG",
                        "sdmabench report bench.json engines.json check.json -o report.html"},
};
