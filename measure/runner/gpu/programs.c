/* Opening a device, and reading, building and loading programs. */
#include "measure/runner/gpu/gpu.h"
#include "measure/runner/gpu/support.h"
#include "measure/runner/reply.h"
#include "measure/runner/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const gpu_driver *gpu;
gpu_device gpu_opened;

static gpu_program *loaded;

/* Drivers would keep every trial in a cache for good, and PoCL would start a thread for each core,
 * also for those that this process may not use. */
static void choose_driver(const char *api) {
    char cores[16];
    (void)snprintf(cores, sizeof cores, "%d", system_cores());
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    const char *scratch = getenv("TMPDIR");
    setenv("POCL_CACHE_DIR", scratch ? scratch : ".", 1);
    setenv("POCL_MAX_PTHREAD_COUNT", cores, 0);
    gpu = strcmp(api, gpu_cuda.name) == 0 ? &gpu_cuda : &gpu_opencl;
}

void gpu_open(const char *api, const char *choice) {
    gpu_device *d = &gpu_opened;
    choose_driver(api);
    *d = (gpu_device){0};
    gpu->open(choice, d);
    reply("ok %d %s %s%d -units=%d -max_num_threads=%zu -max_shared_memory_per_block=%zu\t%s",
          d->version, gpu->name,
          d->arch ? "-arch=sm_" : "-cpu_lanes=", d->arch ? d->arch : d->cpu_lanes, d->units,
          d->threads, d->shared_bytes, d->name);
}

static char *take_line(char **cursor, const char *end) {
    char *line = *cursor, *newline = memchr(line, '\n', end - line);
    if (!newline)
        gpu_fail("load_error", "a program is cut short");
    *newline = '\0';
    *cursor = newline + 1;
    return line;
}

static gpu_program *take_program(char **cursor, const char *end) {
    gpu_program *p = gpu_allocate_on_host(sizeof *p);
    char *head = take_line(cursor, end);
    p->flags = take_line(cursor, end);
    p->is_binary = strcmp(strsep(&head, " "), "binary") == 0;
    p->id = strsep(&head, " ");
    p->size = head ? strtoull(strsep(&head, " "), NULL, 10) : 0;
    while (head && p->count < AT_GPU_LAUNCHES)
        p->kernels[p->count++].name = strsep(&head, " ");
    if (!p->count || p->size > (size_t)(end - *cursor))
        gpu_fail("load_error", "a program is cut short");
    p->code = *cursor;
    *cursor += p->size;
    return p;
}

void gpu_load(char *bundle, size_t size) {
    for (char *cursor = bundle; cursor < bundle + size;) {
        gpu_program *p = take_program(&cursor, bundle + size);
        gpu->load(p);
        p->next = loaded;
        loaded = p;
    }
}

gpu_program *gpu_find(const char *id) {
    for (gpu_program *p = loaded; p; p = p->next)
        if (strcmp(p->id, id) == 0)
            return p;
    gpu_fail("load_error", "a request names a program that was not loaded");
}

static void check_file(bool is_fine, const char *path) {
    if (!is_fine)
        gpu_fail("build_error", "error: %s: %s", path, strerror(errno));
}

static void build(const char *choice, const char *sources, const char *binaries) {
    FILE *in = fopen(sources, "rb"), *out = fopen(binaries, "wb");
    char *bundle = NULL;
    ssize_t size = in ? getdelim(&bundle, &(size_t){0}, '\0', in) : -1;
    check_file(size > 0 && fclose(in) == 0, sources);
    check_file(out, binaries);
    for (char *cursor = bundle; cursor < bundle + size;) {
        gpu_program *p = take_program(&cursor, bundle + size);
        gpu->compile(p, choice);
        (void)fprintf(out, "binary %s %zu", p->id, p->size);
        for (int i = 0; i < p->count; i++)
            (void)fprintf(out, " %s", p->kernels[i].name);
        (void)fprintf(out, "\n%s\n", p->flags);
        check_file(fwrite(p->code, 1, p->size, out) == p->size, binaries);
    }
    check_file(fclose(out) == 0, binaries);
}

/* Some drivers count their errors on standard error, which would come before the error itself. */
void gpu_serve_as_builder(int argc, char **argv) {
    bool asks = argc == 2 && strcmp(argv[1], "--nvrtc") == 0;
    gpu_is_building = asks || (argc == 6 && strcmp(argv[1], "--build") == 0);
    if (!gpu_is_building)
        return;
    check_file(freopen("/dev/null", "w", stderr), "/dev/null");
    if (asks) {
        gpu_print_nvrtc_version();
    } else {
        choose_driver(argv[2]);
        build(argv[3], argv[4], argv[5]);
    }
    _Exit(0);
}
