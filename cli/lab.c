#include "cli/lab.h"

#include "cli/present.h"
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
