#include "commands/command.h"

#include <stddef.h>

#define AS(format) (1U << FORMAT_##format)
#define RESULT_FORMATS (AS(TABLE) | AS(JSON) | AS(CSV))

const char *const FORMAT_NAMES[] = {"table", "json", "csv", "dot", "html", "svg", NULL};
const char *const FORMAT_EXTENSIONS[] = {"txt", "json", "csv", "dot", "html", "svg"};

const struct command COMMANDS[] = {
    [COMMAND_BENCH] =
        {"bench", NULL, RESULT_FORMATS, "Compare copy methods over sizes and routes (the default)",
         "sdmabench bench --route gpu0:gpu1 --method sdma,kernel -b 64K -e 1G",
         "It ends with the fastest method for each range of sizes. By default it copies host:gpu0, "
         "gpu0:host, gpu0:gpu0 and gpu0:gpu1 at sizes from 4K to 256M, 20 times each; routes that "
         "run together copy 64M. On a simulated machine the defaults are smaller. Rates are "
         "decimal GB/s, and every row's data is checked."},
    [COMMAND_TOPO] =
        {"topo", NULL, RESULT_FORMATS | AS(DOT),
         "Show GPUs, links, and each route's engine with the rule behind it",
         "sdmabench topo --route gpu0:gpu1",
         "It reads sysfs and copies nothing. With --route it explains that choice step by step."},
    [COMMAND_DOCTOR] = {"doctor", NULL, AS(TABLE) | AS(JSON),
                        "Say why copies can't run or are slow here, and the fix",
                        "sdmabench doctor --probe --route gpu0:gpu1",
                        "It exits 0 if copies can run and 5 if not. Only --probe creates an SDMA "
                        "queue, and the options for routes, engines and hangs need it."},
    [COMMAND_ENGINES] = {"engines", NULL, RESULT_FORMATS,
                         "Measure every SDMA engine on every route",
                         "sdmabench engines --route gpu0:host --route gpu0:gpu1",
                         "The engine that the rules choose is marked, with what the best one would "
                         "gain. By default it copies 64M, 8 times, on every route of every GPU. On "
                         "a simulated machine the defaults are smaller."},
    [COMMAND_LATENCY] =
        {"latency", NULL, RESULT_FORMATS,
         "Time small copies by phase, and packets a second by batch size",
         "sdmabench latency --route gpu0:gpu1 -b 1K",
         "By default it copies 4K, 2000 times, on host:gpu0, gpu0:host, gpu0:gpu0 and gpu0:gpu1, "
         "and then batches of 4 to 1024 blocks. On a simulated machine the defaults are smaller."},
    [COMMAND_OVERLAP] =
        {"overlap", NULL, RESULT_FORMATS, "Show what a copy and a running kernel cost each other",
         "sdmabench overlap --route gpu0:host",
         "Each method copies alone, and beside a compute-bound and a memory-bound kernel. By "
         "default it copies 64M, and a batch of 4096 blocks of 16K, on host:gpu0, gpu0:host, "
         "gpu0:gpu0 and gpu0:gpu1. On a simulated machine the defaults are smaller."},
    [COMMAND_TUNE] = {"tune", NULL, RESULT_FORMATS,
                      "Find the best engines and settings, and save them for --tuning",
                      "sdmabench tune --budget 5m --save tuning.json",
                      "A setting replaces the default only if it wins by more than the noise. By "
                      "default it tunes every route alone, and all-to-all, at sizes from 16K to "
                      "64M. On a simulated machine the defaults are smaller."},
    [COMMAND_CHECK] = {"check", NULL, RESULT_FORMATS,
                       "Pass or fail this node, naming the engine, link or GPU at fault",
                       "sdmabench check --expect-gpus 8 --baseline good.json -o %h.json",
                       "Each route is compared with a floor, the routes of its kind, and a "
                       "baseline if one is given. By default it makes one pass over every route "
                       "with copies of 32M. On a simulated machine the defaults are smaller."},
    [COMMAND_COMPARE] = {"compare", "A.json B.json...", AS(TABLE) | AS(JSON),
                         "Show what changed between two saved results, or a fleet's outliers",
                         "sdmabench compare before.json after.json",
                         "It reads what -o FILE.json saved, and needs no GPU. Rows are matched by "
                         "PCI address, method and size. It exits 1 if a row got worse by more than "
                         "the noise and the tolerance."},
    [COMMAND_NET] =
        {"net", NULL, RESULT_FORMATS, "Measure UCX between nodes",
         "srun --mpi=pmix -N 2 --ntasks-per-node 8 sdmabench net -o net.json",
         "Start it under a PMIx launcher, or by hand with --listen and --connect. By default it "
         "copies sizes from 4K to 64M, 20 times each, and rank 0 writes the results."},
    [COMMAND_REPORT] = {"report", "RESULTS.json...", AS(HTML) | AS(SVG),
                        "Draw saved results as one HTML page, or their bandwidth as SVG",
                        "sdmabench report bench.json engines.json check.json -o report.html",
                        "It reads what -o FILE.json saved, and needs no GPU. The page is one file "
                        "that needs no network."},
};
