#include "rpc/roll.h"

#include "rpc/wire.h"
#include "templates/error.h"
#include "templates/gpu_target.h"

enum { MOST_KEY = 64, POOL_DIGITS = 16 };

gboolean at_check_lab_key(const char *key, GError **error) {
    size_t length = strspn(key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-+:");
    return (length && length <= MOST_KEY && !key[length]) ||
           at_refuse(error, "a key has 1 to %d letters, digits and _.-+: unlike '%.70s'", MOST_KEY,
                     key);
}

void at_lab_device_set_pool(at_lab_device *d) {
    g_autoptr(GString) kind = g_string_new(NULL);
    g_string_printf(kind, "%d %s %d %" G_GUINT64_FORMAT " %d %s", d->version, d->key,
                    d->cpu.platform, d->cpu.features, d->cores, d->cpu.model);
    for (at_gpu_api api = AT_CUDA; api < AT_GPU_APIS; api++)
        g_string_append(kind, at_gpu_report_name(d->gpus.of[api]) ? d->gpus.of[api] : "");
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, kind->str, -1);
    g_strlcpy(d->pool, hash, POOL_DIGITS + 1);
}

json_t *at_lab_device_write(const at_lab_device *d, const char *id) {
    return json_pack(
        "{si ss ss so so si sI si sf sf si sI sI sI sf so so}", "version", d->version, "worker", id,
        "key", d->key, "name", at_json_text(d->name), "model", at_json_text(d->cpu.model),
        "platform", (int)d->cpu.platform, "features", (json_int_t)d->cpu.features, "cores",
        d->cores, "memory", d->memory, "round_trip", d->round_trip, "state", (int)d->state, "jobs",
        (json_int_t)d->jobs, "trials", (json_int_t)d->trials, "failed", (json_int_t)d->failed,
        "busy_seconds", d->busy_seconds, "cuda", at_json_text(d->gpus.of[AT_CUDA]), "opencl",
        at_json_text(d->gpus.of[AT_OPENCL]));
}

static void copy_text(char *to, gsize size, const json_t *json, const char *name) {
    g_strlcpy(to, at_json_text_at(json, name), size);
    const char *end = NULL;
    g_utf8_validate(to, -1, &end);
    to[end - to] = '\0';
}

at_lab_device at_lab_device_read(json_t *json) {
    at_lab_device d = {at_wire_version(json), .heard_at = at_seconds()};
    copy_text(d.key, sizeof d.key, json, "key");
    copy_text(d.name, sizeof d.name, json, "name");
    copy_text(d.cpu.model, sizeof d.cpu.model, json, "model");
    for (at_gpu_api api = AT_CUDA; api < AT_GPU_APIS; api++)
        copy_text(d.gpus.of[api], sizeof d.gpus.of[api], json, at_gpu_api_names[api]);
    int platform = 0, state = 0;
    json_int_t features = 0, jobs = 0, trials = 0, failed = 0;
    if (d.version == AT_LAB_VERSION &&
        (json_unpack(json, "{si sI si sF sF si sI sI sI sF}", "platform", &platform, "features",
                     &features, "cores", &d.cores, "memory", &d.memory, "round_trip", &d.round_trip,
                     "state", &state, "jobs", &jobs, "trials", &trials, "failed", &failed,
                     "busy_seconds", &d.busy_seconds) ||
         platform <= AT_UNLISTED || platform >= AT_PLATFORMS || d.cores < 1))
        d.version = 0;
    d.state = CLAMP(state, AT_IDLE, AT_OFFLINE);
    d.cpu.platform = platform;
    d.cpu.features = features;
    d.jobs = jobs, d.trials = trials, d.failed = failed;
    at_lab_device_set_pool(&d);
    return d;
}
