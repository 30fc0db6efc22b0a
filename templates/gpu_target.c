#include "templates/gpu_target.h"

#include "templates/error.h"
#include "templates/shape.h"

const char *const at_gpu_api_names[AT_GPU_APIS] = {[AT_CUDA] = "cuda", [AT_OPENCL] = "opencl"};

/* sm_75 is the oldest that CUDA 13 builds for. */
static const at_gpu any_device[AT_GPU_APIS] = {[AT_CUDA] = {AT_CUDA, 75, 0, 40, 1024, 48 << 10},
                                               [AT_OPENCL] = {AT_OPENCL, 0, 0, 16, 256, 32 << 10}};

typedef struct {
    const char *option, *fact;
    size_t field;
    at_gpu_api only_for;
    int least;
} number;

static const number numbers[] = {
    {"arch=sm_", "GPU_ARCH", offsetof(at_gpu, arch), AT_CUDA, 30},
    {"cpu_lanes=", "GPU_CPU_LANES", offsetof(at_gpu, cpu_lanes), AT_OPENCL, 0},
    {"units=", "GPU_UNITS", offsetof(at_gpu, units), AT_NO_GPU, 1},
    {"max_num_threads=", "GPU_THREADS", offsetof(at_gpu, threads), AT_NO_GPU, 1},
    {"max_shared_memory_per_block=", "GPU_SHARED_BYTES", offsetof(at_gpu, shared_bytes), AT_NO_GPU,
     0},
    {0},
};

static gboolean applies(const number *n, at_gpu_api api) {
    return !n->only_for || n->only_for == api;
}

at_gpu_api at_gpu_api_of(const char *text) {
    const char *start = text ? text + strspn(text, " \t\n") : "";
    g_autofree char *word = g_ascii_strdown(start, (gssize)strcspn(start, " \t\n"));
    at_gpu_api api = AT_GPU_APIS - 1;
    while (api && strcmp(word, at_gpu_api_names[api]) != 0)
        api--;
    return api;
}

/* TVM has further ones, on which no kernel here depends. */
static gboolean apply(const char *word, at_gpu *gpu, GError **error) {
    const char *option = word + strspn(word, "-");
    for (const number *n = numbers; n->option; n++) {
        gint64 value = 0;
        if (!applies(n, gpu->api) || !g_str_has_prefix(option, n->option))
            continue;
        if (!at_parse_integer(word, option + strlen(n->option), n->least, G_MAXINT32, &value,
                              error))
            return FALSE;
        G_STRUCT_MEMBER(int, gpu, n->field) = (int)value;
        return TRUE;
    }
    return !*word ||
           g_regex_match_simple("^(keys|device|model|thread_warp_size|max_threads_per_block|"
                                "registers_per_block)=",
                                option, G_REGEX_RAW, 0) ||
           at_refuse(error,
                     "unknown target option '%.60s'; there are %s, -units=, -max_num_threads= "
                     "and -max_shared_memory_per_block=",
                     word, gpu->api == AT_CUDA ? "-arch=sm_" : "-cpu_lanes=");
}

/* A cubin runs on the later minor versions of its architecture. */
static gboolean runs_on(const at_gpu *gpu, const at_gpu *device) {
    return gpu->api == device->api && gpu->arch / 10 == device->arch / 10 &&
           gpu->arch <= device->arch;
}

gboolean at_gpu_parse(at_gpu_api api, char *const *options, const at_gpu *device, at_gpu *gpu,
                      GError **error) {
    *gpu = device->api == api ? *device : any_device[api];
    for (char *const *option = options; *option; option++)
        if (!apply(*option, gpu, error))
            return FALSE;
    return device->api != api || runs_on(gpu, device) ||
           at_gpu_parse(api, options, &(at_gpu){0}, gpu, error);
}

char *at_gpu_text(const at_gpu *gpu) {
    GString *text = g_string_new(at_gpu_api_names[gpu->api]);
    for (const number *n = numbers; n->option; n++)
        if (applies(n, gpu->api))
            g_string_append_printf(text, " -%s%d", n->option, G_STRUCT_MEMBER(int, gpu, n->field));
    return g_string_free(text, FALSE);
}

gboolean at_gpu_check_device(const at_gpu *gpu, const at_gpu *device, GError **error) {
    if (gpu->api != device->api)
        return at_refuse(error, "this device cannot run code for %s",
                         gpu->api ? at_gpu_api_names[gpu->api] : "a CPU");
    if (!runs_on(gpu, device))
        return at_refuse(error, "this GPU is sm_%d, and cannot run code for sm_%d; leave out -arch",
                         device->arch, gpu->arch);
    return (gpu->threads <= device->threads && gpu->shared_bytes <= device->shared_bytes) ||
           at_refuse(error,
                     "this device gives a block only %d threads and %d bytes of shared memory",
                     device->threads, device->shared_bytes);
}

void at_gpu_add_facts(const at_gpu *gpu, at_scope *facts) {
    at_scope_set_integer(facts, "IS_CUDA", gpu->api == AT_CUDA);
    at_scope_set_integer(facts, "IS_OPENCL", gpu->api == AT_OPENCL);
    for (const number *n = numbers; gpu->api && n->option; n++)
        at_scope_set_integer(facts, n->fact, G_STRUCT_MEMBER(int, gpu, n->field));
}
