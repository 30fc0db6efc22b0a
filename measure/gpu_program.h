/* A configuration as a program for a GPU, and its plan; runner/abi.h has their formats. */
#pragma once

#include "templates/config.h"
#include "templates/problem.h"

/* The flags for the device's compiler. */
char **at_gpu_flags(const at_setting *setting);

/* The device's code as a compiler takes it at run time, without any header. `kernels` ends with
 * NULL. */
char *at_gpu_source(const at_config *config, const char *const *kernels, gboolean with_places,
                    GError **error);

/* A bundle of one program, whose id becomes `*symbol`. Any number of these can share a file. */
char *at_gpu_program(const at_config *config, const at_problem *problem, char **symbol,
                     GError **error);

/* The gint64 values of the plan; NULL with an error. */
GArray *at_gpu_plan(const at_config *config, const at_signature *signature, GError **error);
