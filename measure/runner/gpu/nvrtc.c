/* CUDA's compiler, which needs no GPU and no driver. */
#include "measure/runner/gpu/cuda_api.h"
#include "measure/runner/gpu/driver.h"
#include "measure/runner/gpu/support.h"
#include "measure/runner/reply.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FLAGS = 256 };

static struct {
    NVRTC_CALLS(GPU_POINTER)
} nvrtc;

static struct {
    int major, minor;
    char include_flag[PATH_MAX];
} toolkit;

static void check(int result, const char *call) {
    if (result)
        gpu_fail("build_error", "%s gave the error %s", call, nvrtc.nvrtcGetErrorString(result));
}
#define CALL(name, ...) check(nvrtc.name(__VA_ARGS__), #name)

/* It looks for its second half only where the loader does, unless that is loaded already. */
static void find_its_toolkit(void) {
    Dl_info place = {0};
    char path[PATH_MAX], file[64];
    dladdr((void *)nvrtc.nvrtcVersion, &place);
    (void)snprintf(path, sizeof path, "%s", place.dli_fname);
    const char *folder = dirname(path);
    CALL(nvrtcVersion, &toolkit.major, &toolkit.minor);
    (void)snprintf(toolkit.include_flag, sizeof toolkit.include_flag, "-I%s/../include", folder);
    (void)snprintf(file, sizeof file, "libnvrtc-builtins.so.%d.%d", toolkit.major, toolkit.minor);
    gpu_open_library(&(gpu_library){(const char *[]){file, NULL}, (const char *[]){folder, NULL},
                                    "put it beside libnvrtc, from the same CUDA toolkit",
                                    (const char *[]){NULL}},
                     NULL);
}

static void open_nvrtc(void) {
    if (nvrtc.nvrtcVersion)
        return;
    const char *named = getenv("AUTOTUNE_NVRTC"), *home = getenv("CUDA_HOME");
    static const char *const usual[] = {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12",
                                        "libnvrtc.so.11.2", NULL};
    char in_home[PATH_MAX];
    (void)snprintf(in_home, sizeof in_home, "%s/lib64", home ? home : "/opt/cuda");
    gpu_open_library(
        &(gpu_library){named && *named ? (const char *[]){named, NULL} : usual,
                       (const char *[]){in_home, "/usr/local/cuda/lib64", NULL},
                       "install the CUDA toolkit, 11.8 or later (on Debian: apt install "
                       "nvidia-cuda-toolkit), and set CUDA_HOME, or AUTOTUNE_NVRTC to the file",
                       (const char *[]){NVRTC_CALLS(GPU_NAME) NULL}},
        &nvrtc);
    find_its_toolkit();
}

void gpu_print_nvrtc_version(void) {
    open_nvrtc();
    reply("%d.%d", toolkit.major, toolkit.minor);
}

static _Noreturn void fail_with_log(void *unit, int result) {
    size_t size = 0;
    CALL(nvrtcGetProgramLogSize, unit, &size);
    char *log = gpu_allocate_on_host(size);
    CALL(nvrtcGetProgramLog, unit, log);
    gpu_fail_to_build(log, nvrtc.nvrtcGetErrorString(result));
}

/* The names that it gives belong to the unit, which is kept until the builder ends. */
void gpu_compile_with_nvrtc(gpu_program *program, const char *choice) {
    (void)choice;
    open_nvrtc();
    char *source = memcpy(gpu_allocate_on_host(program->size), program->code, program->size);
    char *words = strdup(program->flags), *rest = words;
    const char *flags[MOST_FLAGS];
    int count = 0;
    while (rest && count < MOST_FLAGS - 1)
        flags[count++] = strsep(&rest, "\t");
    flags[count++] = toolkit.include_flag;
    void *unit = NULL;
    CALL(nvrtcCreateProgram, &unit, source, "kernel.cu", 0, NULL, NULL);
    for (int i = 0; i < program->count; i++)
        CALL(nvrtcAddNameExpression, unit, program->kernels[i].name);
    int result = nvrtc.nvrtcCompileProgram(unit, count, flags);
    if (result)
        fail_with_log(unit, result);
    for (int i = 0; i < program->count; i++)
        CALL(nvrtcGetLoweredName, unit, program->kernels[i].name, &program->kernels[i].name);
    CALL(nvrtcGetCUBINSize, unit, &program->size);
    char *cubin = gpu_allocate_on_host(program->size);
    CALL(nvrtcGetCUBIN, unit, cubin);
    program->code = cubin;
    free(source);
    free(words);
}
