#include "cli/lab.h"

#include "cli/present.h"
#include "rpc/caller.h"
#include "rpc/lab_site.h"
#include "templates/error.h"

void at_tell(const char *news) {
    at_note("%s", news);
}

at_lab_file *at_request_read_lab(const at_request *request, GError **error) {
    const char *path = request->lab ? request->lab : g_getenv("AUTOTUNE_LAB");
    if (!path || !*path) {
        at_refuse(error,
                  "name the lab's file with --lab or AUTOTUNE_LAB; autotune tracker writes it");
        return NULL;
    }
    at_lab_file *lab = at_lab_file_read(path, request->tracker, error);
    if (lab && lab->is_exposed)
        at_note("anyone here can read %s, and so run code on the lab's devices; chmod 600 it",
                path);
    return lab;
}

at_site *at_request_open_lab(const at_request *request, GError **error) {
    g_autoptr(at_lab_file) lab = at_request_read_lab(request, error);
    return lab ? at_lab_site_open(lab, request->rpc_key, at_tell, error) : NULL;
}

char **at_request_lab_keys(const at_request *request, GError **error) {
    g_autoptr(at_lab_file) lab = at_request_read_lab(request, error);
    g_autoptr(at_caller) caller = lab ? at_caller_open(lab, error) : NULL;
    if (!caller)
        return NULL;
    g_autoptr(GPtrArray) devices = at_caller_survey(caller, AT_CALL_SECONDS);
    g_autoptr(GStrvBuilder) keys = g_strv_builder_new();
    const char *last = NULL;
    for (guint i = 0; i < devices->len; i++) {
        const char *key = ((const at_lab_device *)g_ptr_array_index(devices, i))->key;
        if (g_strcmp0(key, last) != 0)
            g_strv_builder_add(keys, key);
        last = key;
    }
    if (last)
        return g_strv_builder_end(keys);
    at_fail(error, "the lab has no workers; start one with autotune worker");
    return NULL;
}
