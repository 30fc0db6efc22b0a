/* The roll call. Users call about once a second, and each worker answers with what it is. So users
 * know who is there, and workers know whose jobs are still wanted. */
#pragma once

#include "measure/process.h"
#include "measure/site.h"
#include "templates/value.h"

/* Of a user or a worker that was last heard then. */
static inline gboolean at_has_gone(double heard_at) {
    return at_seconds() - heard_at > 5;
}

enum { AT_NAME_BYTES = 128 };

typedef enum { AT_IDLE, AT_BUSY, AT_OFFLINE } at_device_state;

typedef struct {
    int version; /* if it is not ours, only the key and the name are known */
    char key[AT_NAME_BYTES], name[AT_NAME_BYTES];
    at_cpu cpu;
    int cores;
    double memory, round_trip;
    at_device_state state;
    gint64 jobs, trials, failed; /* since it started */
    double busy_seconds;

    at_gpu_reports gpus;

    char pool[AT_NAME_BYTES]; /* follows from the key, the CPU, the cores and the GPUs */
    double heard_at;
} at_lab_device;

gboolean at_check_lab_key(const char *key, GError **error);
void at_lab_device_set_pool(at_lab_device *device);

/* A worker's answer. `id` is its link's. */
json_t *at_lab_device_write(const at_lab_device *device, const char *id);

/* One that makes no sense counts as of version 0. */
at_lab_device at_lab_device_read(json_t *json);
