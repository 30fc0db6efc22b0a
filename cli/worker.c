#include "rpc/worker.h"
#include "cli/command.h"
#include "cli/lab.h"
#include "cli/site.h"
#include "host/terminal.h"
#include "templates/error.h"

static struct {
    char *key, *name, *timeout, *memory;
} given;

static const GOptionEntry options[] = {
    AT_TEXT_OPTION("key", 0, &given.key, "KEY", "What users ask for it by; like devices share one"),
    AT_TEXT_OPTION("name", 0, &given.name, "NAME",
                   "In the list of devices (default: host and process)"),
    AT_TEXT_OPTION("timeout", 0, &given.timeout, "SECONDS",
                   "The most that one run may take (default: 600)"),
    AT_TEXT_OPTION("memory", 0, &given.memory, "GIB",
                   "The most that a workload may take (default: what is free)"),
    {0},
};

static gboolean keep_working(gpointer unused) {
    (void)unused;
    return !at_is_interrupted();
}

static gboolean run(at_request *request, GError **error) {
    if (!given.key)
        return at_refuse(error, "name this kind of device with --key");
    g_autofree char *name = g_strdup_printf("%s:%d", g_get_host_name(), at_host_own_id());
    g_autoptr(at_lab_file) lab = at_request_read_lab(request, error);
    at_worker_options worker = {lab, given.key, given.name ? given.name : name, .tell = at_tell};
    double seconds = 600, gibibytes = 0;
    if (!lab || !at_read_amount("--timeout", given.timeout, FALSE, &seconds, error) ||
        !at_read_amount("--memory", given.memory, FALSE, &gibibytes, error))
        return FALSE;
    worker.device = at_request_device(request, (at_waiter){keep_working});
    worker.device.is_confined = TRUE;
    worker.device.gpu_apis = G_MAXUINT;
    worker.device.most_seconds = seconds;
    worker.device.most_memory = gibibytes * 0x1p30;
    at_catch_interrupts();
    return at_worker_run(&worker, error);
}

const at_command at_command_worker = {"worker", "offer a device to a lab", options, run,
                                      AT_TAKES_LAB | AT_TAKES_DEVICE};
