#include "measure/site.h"

#include "templates/error.h"
#include "templates/target.h"

gboolean at_site_find_gpu(const at_site *site, at_gpu_api api, at_cpu *device, int *driver,
                          GError **error) {
    const char *report = site->gpus.of[api], *model = at_gpu_report_name(report);
    char *rest = NULL;
    at_target target;
    *device = site->cpu;
    if (!model)
        return at_refuse(error, "%s", *report ? report : "GPUs are tuned under Linux alone");
    *driver = (int)g_ascii_strtoll(report + strlen("ok "), &rest, 10);
    g_autofree char *text = g_strndup(rest, strcspn(rest, "\t")),
                    *name = g_strstrip(g_utf8_make_valid(model, -1));
    if (!at_target_parse(text, &site->cpu, &target, error))
        return FALSE;
    device->gpu = target.gpu;
    g_strlcpy(device->model, name, sizeof device->model);
    return TRUE;
}
