#include "cli/command.h"
#include "cli/lab.h"
#include "cli/present.h"
#include "cli/table.h"
#include "rpc/caller.h"
#include "rpc/wire.h"

static const char *const states[] = {"idle", "busy", "offline"};
static const double survey_seconds = 0.4;

static json_t *describe(const at_lab_device *d, gint64 queue) {
    if (d->version != AT_LAB_VERSION)
        return json_pack("{ss ss ss ss}", "key", d->key, "name", d->name, "model", d->cpu.model,
                         "state", "other_version");
    g_autofree char *target = at_target_text((at_target[]){at_target_of(&d->cpu)});
    return json_pack("{ss ss ss si ss? ss? ss so sI sI sI sf ss}", "key", d->key, "name", d->name,
                     "model", d->cpu.model, "cores", d->cores, "cuda",
                     at_gpu_report_name(d->gpus.of[AT_CUDA]), "opencl",
                     at_gpu_report_name(d->gpus.of[AT_OPENCL]), "state", states[d->state], "queue",
                     queue < 0 ? json_null() : json_integer(queue), "jobs", (json_int_t)d->jobs,
                     "trials", (json_int_t)d->trials, "failed", (json_int_t)d->failed, "busy_s",
                     d->busy_seconds, "target", target);
}

static gboolean run(at_request *request, GError **error) {
    g_autoptr(at_lab_file) lab = at_request_read_lab(request, error);
    g_autoptr(at_caller) caller = lab ? at_caller_open(lab, error) : NULL;
    if (!caller)
        return FALSE;
    g_autoptr(GPtrArray) devices = at_caller_survey(caller, survey_seconds);
    g_autoptr(json_t) rows = json_array();
    gint64 queue = -1;
    for (guint i = 0; i < devices->len; i++) {
        const at_lab_device *d = g_ptr_array_index(devices, i);
        if (!i ||
            strcmp(d->pool, ((const at_lab_device *)g_ptr_array_index(devices, i - 1))->pool) != 0)
            queue = at_caller_queue(caller, d->pool);
        json_array_append_new(rows, describe(d, queue));
        if (!request->json)
            json_object_del(json_array_get(rows, i), "target");
    }
    if (request->json)
        at_print_json(g_steal_pointer(&rows));
    else if (devices->len)
        at_print_table(rows);
    else
        at_note("the lab has no workers; start one with autotune worker");
    return TRUE;
}

const at_command at_command_devices = {"devices", "list a lab's devices", NULL, run, AT_TAKES_LAB};
