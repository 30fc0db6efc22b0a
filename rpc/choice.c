#include "rpc/choice.h"

#include "rpc/wire.h"
#include "templates/error.h"

/* Workers that were started just before get this long to join. */
enum { SURVEYS = 15 };
static const double survey_seconds = 0.2;

static const at_lab_device *device_at(const GPtrArray *devices, guint index) {
    return g_ptr_array_index(devices, index);
}

static guint count_alike(const GPtrArray *devices, const at_lab_device *device) {
    guint count = 0;
    for (guint i = 0; i < devices->len; i++)
        count += strcmp(device_at(devices, i)->pool, device->pool) == 0;
    return count;
}

/* Equals go by their kind, so that the next run chooses the same. */
static const at_lab_device *commonest(const GPtrArray *devices, const char *key) {
    const at_lab_device *best = NULL;
    guint most = 0;
    for (guint i = 0; i < devices->len; i++) {
        const at_lab_device *d = device_at(devices, i);
        guint count = d->version == AT_LAB_VERSION ? count_alike(devices, d) : 0;
        if (g_strcmp0(d->key, key) == 0 &&
            (!best || count > most || (count == most && strcmp(d->pool, best->pool) < 0))) {
            best = d;
            most = count;
        }
    }
    return best;
}

static gboolean refuse_key(const GPtrArray *devices, const char *key, GError **error) {
    g_autoptr(GString) keys = g_string_new(NULL);
    for (guint i = 0; i < devices->len; i++)
        if (!i || strcmp(device_at(devices, i)->key, device_at(devices, i - 1)->key) != 0)
            g_string_append_printf(keys, "%s%s", i ? ", " : "", device_at(devices, i)->key);
    const char *known = devices->len ? keys->str : "no workers";
    return key ? at_refuse(error, "no worker has the key '%s'; the lab has: %s", key, known)
               : at_refuse(error, "name the devices with --rpc-key; the lab has: %s", known);
}

static char *describe_rest(const GPtrArray *devices, const at_lab_device *chosen) {
    guint with_key = 0, alike = count_alike(devices, chosen);
    for (guint i = 0; i < devices->len; i++)
        with_key += strcmp(device_at(devices, i)->key, chosen->key) == 0;
    return with_key == alike
               ? NULL
               : g_strdup_printf(
                     "the devices of '%s' are unlike, so only the %u of %u with %d cores of %s "
                     "measure; give the others a key of their own",
                     chosen->key, alike, with_key, chosen->cores, chosen->cpu.model);
}

gboolean at_choose_devices(at_caller *caller, const char *key, at_lab_device *chosen, char **remark,
                           GError **error) {
    for (int survey = 1;; survey++) {
        g_autoptr(GPtrArray) devices = at_caller_survey(caller, survey_seconds);
        const at_lab_device *best = commonest(devices, key);
        if (best) {
            *chosen = *best;
            *remark = describe_rest(devices, best);
            return best->version == AT_LAB_VERSION ||
                   at_fail(
                       error,
                       "the worker %s has version %d of the lab's messages, and this program %d; "
                       "install the same autotune on both",
                       best->name, best->version, AT_LAB_VERSION);
        }
        if (!key || survey == SURVEYS)
            return refuse_key(devices, key, error);
    }
}
