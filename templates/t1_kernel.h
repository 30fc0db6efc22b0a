/* The kernel section of a T1 file, as a template. It has no reference, so its default stands in. */
#pragma once

#include "templates/template.h"

/* Sets the template's `t1`, its API and its flags for the GPU. Returns the text of a file that
 * declares the kernel's arguments and includes its code. */
char *at_t1_kernel_read(const char *path, at_template *template, GError **error);

/* Adds the knobs, the constraints and the launch. */
gboolean at_t1_kernel_declare(const json_t *t1, at_space *space, GError **error);

/* A bit for each argument that also fills the __constant__ array of its name. `t1` may be NULL. */
guint at_t1_kernel_constants(const json_t *t1);
