#include "cli/options.h"

#include "base/numbers.h"

#define FOR(command) (1U << COMMAND_##command)
#define ALL_COMMANDS (~0U)

/* A row is: name, letter, value's name, kind, field, commands, help, and then limits or choices. */
#define ROW(name_, letter_, value_name_, kind_, field, commands_, ...) \
    {.name = (name_), \
     .letter = (letter_), \
     .value_name = (value_name_), \
     .kind = VALUE_##kind_, \
     .offset = offsetof(struct options, field), \
     .commands = (commands_), \
     .help = __VA_ARGS__}
#define RANGE(lowest_, highest_) .lowest = (lowest_), .highest = (highest_)
#define GROUP(heading_) .heading = (heading_)
/* Each is {commands, .help = ...}, for commands in which the option means something else. */
#define BUT(...) .wordings = ((const struct option_wording[]){__VA_ARGS__, {0}})
#define PATTERN(name) (1U << PATTERN_##name)

static const char *const CLOCK_NAMES[] = {"host", "device", NULL};
static const char *const PROFILE_NAMES[] = {"acceptance", NULL};
static const char *const END_NAMES[] = {"host", "gpu", NULL};

const struct option_row OPTION_ROWS[] = {
    ROW("route", 0, "SRC:DST", ROUTE, routes, COPYING | INSPECTING | FOR(REPORT),
        "A route to copy over, such as gpu0:gpu1 or host:gpu0. Repeatable.", .needs_probe = true,
        GROUP("Routes"),
        BUT({FOR(TOPO), .help = "Explain this route, such as gpu0:gpu1. An end may be the PCI "
                                "address of a GPU, even a hidden one. Repeatable."},
            {FOR(REPORT), .help = "Draw only this route, such as gpu0:gpu1. Repeatable."})),
    ROW("pattern", 0, "NAME", CHOICE, pattern, FOR(BENCH) | SEARCHING | FOR(NET),
        "Routes over all visible GPUs, in place of --route. Those of host, local and pairs run in "
        "turn, the others together.",
        .choices = PATTERN_NAMES,
        BUT({FOR(ENGINES), .help = "Routes over all visible GPUs, in place of --route.",
             .choices = PATTERN(HOST) | PATTERN(LOCAL) | PATTERN(PAIRS)},
            {FOR(NET), .help = "Which ranks copy to which (default: pairs).",
             .choices = PATTERN(PAIRS) | PATTERN(ONE_TO_ALL) | PATTERN(ALL_TO_ONE)})),
    ROW("transfers", 0, "FILE", TEXT, transfers_path, FOR(BENCH),
        "Run the transfers of a TransferBench configuration file, in place of --route; - is "
        "standard input. With --method, also rerun them by those methods."),
    ROW("together", 0, NULL, FLAG, together, FOR(BENCH),
        "Run the routes at the same time instead of in turn."),
    ROW("process-per-gpu", 0, NULL, FLAG, process_per_gpu, FOR(BENCH),
        "Give each GPU a process that sees only that GPU and imports its peers' buffers, as in a "
        "job under Slurm.",
        .needs_gpu = true),
    ROW("pull", 0, NULL, FLAG, pull, COPYING | INSPECTING | FOR(NET),
        "Between GPUs, let the destination copy, not the source.", .needs_probe = true,
        BUT({FOR(NET), .help = "Let the destination copy, not the source."})),
    ROW("method", 0, "NAME[,NAME]", CHOICE_LIST, methods, COMPARING | SEARCHING,
        "The methods to compare (default: sdma, runtime, kernel and ucx, as far as they run here).",
        .choices = METHOD_NAMES,
        BUT({FOR(TUNE), .help = "The methods to tune (default: sdma, runtime, kernel and ucx). "
                                "sdma-gpu is tuned alone."},
            {FOR(ENGINES), "NAME", .help = "Whether the host or a kernel submits (default: sdma).",
             .choices = METHODS_OF_ENGINES})),

    ROW("minbytes", 'b', "SIZE", SIZE, min_bytes, COPYING | FOR(NET),
        "The smallest size of a range that ends at -e.", RANGE(1, 1024 * GIB), GROUP("Copies"),
        BUT({FOR(CHECK),
             .help = "The size of each copy. Unlike bench, check copies only one size."},
            {FOR(BENCH),
             .help = "The smallest size of a range that ends at -e. With --pattern, --together, "
                     "--broadcast or --transfers, -b or -e alone gives one size."},
            {FOR(ENGINES) | FOR(LATENCY) | FOR(OVERLAP),
             .help = "The size to copy. Unlike in bench, -b alone gives one size; add -e for a "
                     "range."})),
    ROW("maxbytes", 'e', "SIZE", SIZE, max_bytes, COPYING | FOR(NET), "The largest size.",
        RANGE(1, 1024 * GIB),
        BUT({FOR(CHECK), .help = "The same as -b."},
            {FOR(ENGINES) | FOR(LATENCY) | FOR(OVERLAP),
             .help = "The largest size. Unlike in bench, -e alone gives one size."})),
    ROW("stepfactor", 'f', "N", COUNT, step_factor, COMPARING | SEARCHING | FOR(NET),
        "Each size is N times the one before (default: 4).", RANGE(2, GIB),
        BUT({FOR(TUNE), .help = "Each size is N times the one before (default: 16)."})),
    ROW("iters", 'n', "N", COUNT, iteration_count, COPYING | FOR(NET),
        "Timed copies for each row (default: given at the top of this help).", RANGE(1, 1000000),
        BUT({FOR(CHECK), .help = "Timed copies on each route in a pass (default: 7)."},
            {FOR(TUNE), .help = "Timed copies for each setting that is tried (default: 8)."},
            {FOR(OVERLAP), .help = "Samples for each row (default: 3)."})),
    ROW("warmup_iters", 'w', "N", COUNT, warmup_count, COPYING | FOR(NET),
        "Untimed copies before those (default: 1).", RANGE(0, 1000000),
        BUT({FOR(BENCH) | FOR(NET), .help = "Untimed copies before those (default: 2)."},
            {FOR(LATENCY), .help = "Untimed copies before those (default: 20)."},
            {FOR(OVERLAP), .help = "Untimed copies before those (default: 0)."})),
    ROW("prelaunch", 0, NULL, FLAG, prelaunch, FOR(BENCH) | FOR(LATENCY),
        "Queue each copy in advance, held back by a flag in memory. The clock starts when the flag "
        "is set. It takes no --row-bytes, and a --batch of at most 256.",
        .needs_gpu = true),
    ROW("batch", 0, "N[,N]", COUNT_LIST, batches, COMPARING | SEARCHING | FOR(NET),
        "Copy N scattered blocks in each submission. -b and -e then give the size of one block.",
        RANGE(1, MIB)),
    ROW("row-bytes", 0, "SIZE", SIZE, row_bytes, FOR(BENCH),
        "Make strided 2D copies whose rows are this long.", RANGE(1, MIB)),
    ROW("pitch", 0, "SIZE", SIZE, pitch_bytes, FOR(BENCH),
        "The distance between rows (default: twice --row-bytes).", RANGE(1, 8 * MIB)),
    ROW("broadcast", 0, NULL, FLAG, broadcast, FOR(BENCH),
        "Copy from one source to the destinations of two routes in one packet.",
        .method_trait = OWNS_QUEUES),
    ROW("misalign", 0, "SRC[,DST]", COUNT_LIST, misalignment_bytes, FOR(BENCH),
        "Shift the source and the destination by this many bytes (default: 0).", RANGE(0, 255)),
    ROW("memory", 0, "KIND", CHOICE, memory, COPYING, "The kind of GPU memory (default: coarse).",
        .needs_gpu = true, .choices = MEMORY_KIND_NAMES),
    ROW("rotate", 0, "SIZE", SIZE, rotation_bytes, COPYING | FOR(NET),
        "Rotate copies through this much memory (default: twice the last-level cache).",
        RANGE(1, 1024 * GIB),
        BUT({FOR(NET), .help = "Rotate copies through this much memory (default: 512M)."})),

    ROW("engine", 0, "N[,N]|driver", ENGINES, engines, COPYING | INSPECTING,
        "Use these SDMA engines, striping each copy over them, or let the driver choose (default: "
        "the one that topo shows).",
        .needs_probe = true, .needs_gpu = true, .method_trait = TAKES_ENGINES, RANGE(0, 63),
        GROUP("Engines and methods"),
        BUT({SEARCHING, "N[,N]",
             .help = "Try only these SDMA engines (default: all that are safe). Unlike in bench, "
                     "this does not stripe each copy over them."},
            {FOR(TOPO), "N|driver",
             .help = "Show the choice with this engine pinned, or left to the driver."})),
    ROW("tuning", 0, "FILE", TEXT, tuning_path, COPYING | INSPECTING,
        "Take engines and other settings from a file that 'tune --save' wrote.",
        .needs_probe = true, .needs_gpu = true),
    ROW("host-engines", 0, NULL, FLAG, host_engines, COPYING | FOR(DOCTOR),
        "Allow host-facing engines on xGMI routes, which AMD's runtime refuses.",
        .needs_probe = true, .method_trait = TAKES_ENGINES),
    ROW("queues", 0, "N", COUNT, queue_count, COMPARING | FOR(NET),
        "Stripe each copy over N queues on each engine, or over N streams or UCX endpoints "
        "(default: 1).",
        RANGE(1, 8),
        BUT({FOR(NET), .help = "Stripe each copy over N UCX endpoints (default: 1)."})),
    ROW("chunk", 0, "SIZE", SIZE, chunk_bytes, COMPARING | FOR(ENGINES) | FOR(CHECK),
        "The most bytes in one SDMA packet (default: 4M).", .needs_gpu = true,
        .method_trait = OWNS_QUEUES, RANGE(1, GIB)),
    ROW("kernel-groups", 0, "N", COUNT, kernel_group_count, COMPARING,
        "The most workgroups that the copy kernel uses (default: chosen for each copy).",
        .needs_gpu = true, .method_trait = TAKES_KERNEL_SHAPE, RANGE(1, 16 * MIB - 1)),
    ROW("kernel-unroll", 0, "1|2|4|8", COUNT, kernel_unroll, COMPARING,
        "The 16-byte loads that each thread has in flight (default: chosen for each copy).",
        .needs_gpu = true, .method_trait = TAKES_KERNEL_SHAPE, RANGE(1, 8)),
    ROW("kernel-access", 0, "KIND", CHOICE, kernel_access, COMPARING,
        "Whether the copy kernel's accesses go through the caches (default: auto).",
        .needs_gpu = true, .method_trait = TAKES_KERNEL_SHAPE, .choices = KERNEL_ACCESS_NAMES),
    ROW("operation", 0, "NAME", CHOICE, operation, FOR(BENCH) | FOR(NET),
        "What UCX does (default: put; in bench, get into a GPU from the host or an AMD GPU). "
        "get is the same as --pull; send is tagged.",
        .method_trait = COPIES_BETWEEN_PROCESSES, .choices = OPERATION_NAMES),
    ROW("in-flight", 0, "N", COUNT, in_flight_count, FOR(BENCH) | FOR(NET),
        "The most UCX requests in flight on an endpoint (default: the whole batch). On GPU "
        "memory it is lowered to what UCX's ROCm transports allow.",
        .method_trait = COPIES_BETWEEN_PROCESSES, RANGE(1, MIB)),

    ROW("timeout", 0, "TIME", DURATION, timeout_ns, COPYING | FOR(DOCTOR) | FOR(NET),
        "A copy that takes longer has hung (default: 10s, and 10s more for each GiB).",
        .needs_probe = true, GROUP("Safety and limits")),
    ROW("max-memory", 0, "SIZE", SIZE, max_memory_bytes, COPYING | FOR(NET),
        "Plan for at most this much host memory (default: what is free in the cgroup).",
        RANGE(1, UINT64_MAX)),
    ROW("keep-going", 0, NULL, FLAG, keep_going, COPYING,
        "Go on after a hang. Refused where a hung engine can't be reset alone."),
    ROW("experimental", 0, NULL, FLAG, experimental, COPYING | FOR(DOCTOR),
        "Send packets whose words have not been compared with AMD's own software.",
        .needs_probe = true),
    ROW("expect-gpus", 0, "N", COUNT, expected_gpu_count, COPYING | FOR(DOCTOR),
        "Fail if fewer than N GPUs are visible, even with --ctest.", RANGE(1, 4096)),
    ROW("allow-busy", 0, NULL, FLAG, allow_busy, COPYING | FOR(DOCTOR) | FOR(NET),
        "Measure even on GPUs that another process is using. This command also does so without the "
        "flag.",
        .needs_probe = true,
        BUT({FOR(CHECK) | SEARCHING,
             .help = "Measure even on GPUs that another process is using. Without the flag, they "
                     "are reported as busy and the exit code is 5."})),
    ROW("dry-run", 0, NULL, FLAG, dry_run, COPYING,
        "Print the plan with its queues, memory and estimated time; copy nothing."),
    ROW("verbose", 0, NULL, FLAG, verbose, COPYING | FOR(DOCTOR) | FOR(NET),
        "Pass on what the workers and their libraries print."),

    ROW("contention", 0, NULL, FLAG, contention, FOR(ENGINES),
        "Run the routes in pairs, to find those that slow each other.", GROUP("Searching")),
    ROW("budget", 0, "TIME", DURATION, budget_ns, FOR(TUNE) | FOR(BENCH),
        "How long to search and confirm (default: 10m).",
        BUT({FOR(BENCH), .help = "Extra time to spend where the fastest method is not clear. "
                                 "Unlike in tune, it does not limit the whole run "
                                 "(default: 1.5s; none with -n, or on a simulated machine)."})),
    ROW("clock", 0, "NAME", CHOICE, clock, FOR(TUNE),
        "The clock that ranks the settings. The host's clock includes the time to submit a copy "
        "(default: host; device on a simulated machine, and for sdma-gpu).",
        .choices = CLOCK_NAMES),

    ROW("baseline", 0, "FILE", TEXT, baseline_path, FOR(CHECK),
        "Compare each route with an earlier check's JSON. %h is the host's name.",
        GROUP("Judging")),
    ROW("tolerance", 0, "PERCENT", DECIMAL, tolerance_percent,
        FOR(CHECK) | FOR(COMPARE) | FOR(REPORT),
        "How much slower than the baseline still passes (default: 3).", RANGE(0, 100),
        BUT({FOR(COMPARE) | FOR(REPORT),
             .help = "A change of less than this is not reported (default: 3)."})),
    ROW("sibling-tolerance", 0, "PERCENT", DECIMAL, sibling_tolerance_percent, FOR(CHECK),
        "How much slower than similar routes still passes (default: 10).", RANGE(0, 100)),
    ROW("floor", 0, "CLASS=GBPS,...", TEXT, floors, FOR(CHECK),
        "The lowest rate that passes on each class of link, such as xgmi=45,host=0. 0 turns a "
        "floor off. The default is 85% of a published rate; for MI300X's xGMI it is 85% of AMD's "
        "pass mark."),
    ROW("expect-hosts", 0, "FILE", TEXT, expected_hosts_path, FOR(COMPARE) | FOR(REPORT),
        "A file with the hosts that should have reported, one on each line."),
    ROW("all-engines", 0, NULL, FLAG, all_engines, FOR(CHECK),
        "Also copy on every SDMA engine that is safe to try."),
    ROW("profile", 0, "NAME", CHOICE, profile, FOR(CHECK),
        "Also run our equivalents of the TransferBench tests in AMD's acceptance guide, and apply "
        "its pass marks. This is not AMD's own tool.",
        .choices = PROFILE_NAMES),
    ROW("repeat", 0, "N", COUNT, repeat_count, FOR(CHECK),
        "Make N passes over the routes, as a soak test (default: 1).", RANGE(1, 1000000000)),
    ROW("duration", 0, "TIME", DURATION, duration_ns, FOR(CHECK),
        "Keep starting passes for this long, as a soak test."),
    ROW("no-kernel-read", 0, NULL, FLAG, no_kernel_read, FOR(CHECK),
        "Skip the cache-coherence test, in which a kernel reads what the engines wrote. HIP is "
        "then not loaded."),

    ROW("listen", 0, "ADDRESS:PORT", TEXT, listen_address, FOR(NET),
        "Be rank 0, and wait at this address for the others. Not authenticated.", GROUP("Ranks")),
    ROW("connect", 0, "ADDRESS:PORT", TEXT, connect_address, FOR(NET),
        "Join the rank that listens there."),
    ROW("ranks", 0, "N", COUNT, rank_count, FOR(NET),
        "With --listen: the ranks in all (default: 2).", RANGE(2, 64)),
    ROW("rank", 0, "N", COUNT, rank, FOR(NET), "With --connect: this rank (default: 1).",
        RANGE(1, 63)),
    ROW("wait", 0, "TIME", DURATION, wait_ns, FOR(NET),
        "How long to wait for the other ranks to arrive (default: 60s)."),
    ROW("from", 0, "MEMORY", CHOICE, from, FOR(NET),
        "The source's memory (default: gpu where there is one).", .choices = END_NAMES),
    ROW("to", 0, "MEMORY", CHOICE, to, FOR(NET),
        "The destination's memory (default: gpu where there is one).", .choices = END_NAMES),
    ROW("gpu", 0, "N", COUNT, gpu, FOR(NET),
        "This rank's GPU (default: its number among the node's ranks).", RANGE(0, 63)),
    ROW("nic", 0, "NAME[,NAME]", TEXT, nics, FOR(NET),
        "This rank's ports, such as mlx5_0:1 (default: the one nearest its GPU)."),
    ROW("line-rate", 0, "GBIT/S", DECIMAL, line_gigabits, FOR(NET),
        "The line rate of this rank's NIC, where sysfs lacks it.", RANGE(1, 100000)),

    ROW("probe", 0, NULL, FLAG, probe, FOR(DOCTOR),
        "Also open the driver, map memory, create a queue, fence and copy, and name the step that "
        "fails.",
        GROUP("Machine")),
    ROW("strict", 0, NULL, FLAG, strict, FOR(DOCTOR), "Exit 1 if there is a warning."),
    ROW("topology", 0, "DIR", TEXT, topology_dir, INSPECTING,
        "Read a capture that 'topo --save' wrote, in place of this machine."),
    ROW("simulate", 0, "MACHINE", TEXT, simulate, ALL_COMMANDS,
        "Run on a simulated machine: a capture, or a name from 'kfdsim --help' such as mi300x."),

    ROW("format", 0, "NAME", CHOICE, format, ALL_COMMANDS,
        "The output format (default: by the extension of -o, or else the first of these).",
        .choices = FORMAT_NAMES, GROUP("Output")),
    ROW("output", 'o', "FILE", TEXT, output_path, ALL_COMMANDS,
        "Write to FILE in place of standard output. A partly written file is never left behind."),
    ROW("save", 0, "FILE", TEXT, save_path, FOR(TOPO) | FOR(TUNE) | FOR(CHECK),
        "Also write the settings, for --tuning.",
        BUT({FOR(TOPO), "DIR",
             .help = "Also capture the machine in a new folder, for --topology and --simulate."},
            {FOR(CHECK), "DIR",
             .help = "Also save the results, doctor's findings and a capture in a new folder, for "
                     "a ticket."})),
    ROW("save-env", 0, "FILE", TEXT, save_env_path, FOR(TUNE),
        "Also try the environment variables of HIP, ROCr and UCX. Write those that help to FILE, "
        "as export lines."),
    ROW("junit", 0, "FILE", TEXT, junit_path, FOR(CHECK), "Also write JUnit XML."),
    ROW("prometheus", 0, "FILE", TEXT, prometheus_path, FOR(CHECK),
        "Also write Prometheus text, as node_exporter's textfile collector reads it."),
    ROW("brief", 0, NULL, FLAG, brief, FOR(CHECK), "Print only the line with the verdict."),
    ROW("trace", 0, "FILE", TEXT, trace_path, COPYING,
        "Also write the timed copies as a trace for Perfetto."),

    ROW("ctest", 0, NULL, FLAG, ctest, ALL_COMMANDS,
        "Exit 77 in place of 5 where it can't run, so that CTest counts a skip.", GROUP("General")),
    ROW("help", 'h', NULL, FLAG, help, ALL_COMMANDS, "Show this help."),
    ROW("version", 0, NULL, FLAG, version, ALL_COMMANDS, "Show the version."),
};

const size_t OPTION_ROW_COUNT = COUNT_OF(OPTION_ROWS);
