/* Kernels as C: one source and one header for any number of them. The same input gives the same
 * bytes. */
#pragma once

#include "db/lookup.h"

typedef struct {
    const char *name;
    const at_problem *problem;
    const at_config *config;
    at_origin origin;
} at_kernel;

/* With more than one variant, so many consecutive kernels have one name and workload, and differ in
 * their targets: the one with most features first, and last the baseline of their architecture. */
typedef struct {
    const at_kernel *kernels;
    guint count, variants;
    GBytes *weights; /* of a lone kernel, to be held packed; or NULL */
} at_library;

/* Refuses a name that C or C++ would not take for a function. */
gboolean at_check_kernel_name(const char *name, GError **error);

/* The setting whose compiler and flags build it. */
at_setting at_library_setting(const at_library *library);

/* The source stands alone: it does not include the header. */
char *at_library_source(const at_library *library, GError **error);
char *at_library_header(const at_library *library);

/* Parts of those, for other code that holds kernels. */
GString *at_start_source(void);
char *at_header_around(const char *name, at_gpu_api api, const char *declarations);
void at_write_kernel_comment(const at_kernel *kernel, GString *out);
void at_write_comment_line(const char *label, const char *text, GString *out);

/* A header with a macro for each knob, for code that does without the kernels. */
char *at_library_knobs(const at_library *library, GError **error);
char *at_program_knobs(const char *program, json_t *config, GError **error);
