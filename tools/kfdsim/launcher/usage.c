#include "launcher/usage.h"

#include "base/text.h"

const struct kfdsim_option KFDSIM_OPTIONS[] = {
    {"machine", 'm', "NAME|DIR", "A machine from the list below, or a captured topology."},
    {"gpus", 'g', "N", "Keep the first N GPUs."},
    {"hostname", 'n', "NAME", "Name the host. Its GPUs get identities of their own."},
    {"firmware", 'F', "SDMA[,CP]", "Set the versions of the SDMA and compute firmware."},
    {"mainline", 'L', NULL, "Act as the kernel's own driver, without the IPC calls."},
    {"fault", 'f', "SPEC", "Plant a fault. Repeatable."},
    {"host-memory", 'H', "SIZE", "Limit the host memory that stays mapped to GPUs."},
    {"seed", 's', "N", "Seed jitter, fault chances and --vary-rates (default: 1)."},
    {"vary-rates", 'r', NULL, "Draw each engine's rate on each route from the seed."},
    {"model", 'M', "FILE", "Write the timing model as JSON."},
    {"log", 'l', "FILE", "Write driver events as JSON lines."},
    {"log-packets", 'p', NULL, "Also log every doorbell and SDMA packet."},
    {"help", 'h', NULL, "Show this help."},
    {"version", 'V', NULL, "Show the version."},
};

const char *const KFDSIM_FAULT_FORMS[] = {
    "hang|corrupt|drop:gpu=G,engine=E|shader,peer=P|host|self,",
    "                  min_bytes=B,after=N,count=N,rate=R",
    "slow:gpu=G,engine=E|shader,peer=P|host|self,factor=F",
    "drift:gpu=G,factor=F,period=N",
    "slots:gpu=G,engine=E,free=N   tenant:gpu=G   hide:gpu=G   deny:gpu=G",
    "ras:gpu=G,block=umc|sdma|xgmi_wafl|aer,type=ue|ce,after=N,count=N",
    "ioctl:name=CREATE_QUEUE,after=N,count=N",
    "clock:gpu=G,factor=F   no-clock-rate:gpu=G   slow-stamp:gpu=G",
    "kfd:version=1.16",
};

void kfdsim_print_help(FILE *out)
{
    char text[256];
    fputs("Usage: kfdsim " KFDSIM_SYNOPSIS "\n" KFDSIM_SUMMARY "\n\n", out);
    for (size_t i = 0; i < KFDSIM_OPTION_COUNT; i++) {
        const struct kfdsim_option *option = &KFDSIM_OPTIONS[i];
        TEXT_FORMAT(text, "--%s %s", option->name, option->value_name ? option->value_name : "");
        fprintf(out, "  %-20s %s\n", text, option->help);
    }
    machine_names(text, sizeof text);
    fprintf(out, "\nMachines (the first by default):\n  %s\n", text);
    fputs("\nFaults (" KFDSIM_FAULTS_NOTE "):\n", out);
    for (size_t i = 0; i < KFDSIM_FAULT_FORM_COUNT; i++)
        fprintf(out, "  %s\n", KFDSIM_FAULT_FORMS[i]);
    fputs("\nExample:\n  " KFDSIM_EXAMPLE "\n", out);
}
