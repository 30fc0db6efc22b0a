/* The runner's side of the GPU targets. abi.h has the formats of programs and plans. A function
 * that fails replies; most then end the process. */
#pragma once

#include "measure/runner/candidate.h"
#include "measure/runner/gpu/driver.h"

/* Those of the last gpu_open; the driver is NULL before it. */
extern const gpu_driver *gpu;
extern gpu_device gpu_opened;

/* Replies "ok DRIVER_VERSION TARGET", a tab and the device's name. */
void gpu_open(const char *api, const char *choice);

/* Loads each program in `bundle`, which must last and may be changed. */
void gpu_load(char *bundle, size_t size);
gpu_program *gpu_find(const char *id);

/* As a process of its own: `--nvrtc` prints that compiler's version, and `--build API CHOICE
 * SOURCES BINARIES` compiles a bundle. Returns if the arguments are neither. */
void gpu_serve_as_builder(int argc, char **argv);

/* Like candidate_on_cpu. The plan must last until the next call. */
const candidate *candidate_on_gpu(const candidate_setting *setting, gpu_program *program,
                                  const int64_t *plan);

/* Runs the program that stands in for the reference of `setting`'s harness. */
void gpu_run_stand_in(const candidate_setting *setting, void *const *arguments);
