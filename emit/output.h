#pragma once

#include "emit/library.h"
#include "measure/scratch.h"

/* The file appears whole or not at all, and is left untouched if it would not change. */
gboolean at_write_if_changed(const char *path, const char *contents, gsize size, GError **error);

/* Runs a program to its end. An error has its complaint. */
gboolean at_run_tool(const char *const *argv, at_scratch *scratch, GError **error);

typedef struct {
    const at_setting *setting;
    const char *header;
    /* Unless it `stands_alone`, the source may name files in `scratch`. */
    char *(*source)(gconstpointer data, at_scratch *scratch, gboolean stands_alone, GError **error);
    gconstpointer data;
    gboolean has_data; /* and so needs that folder in any case */
} at_code;

/* Writes a .c, .o, .a, .so or .dll in that way, and the header beside it. */
gboolean at_emit_code(const at_code *code, const char *path, GError **error);

/* The same for kernels; or a .h of their knobs. */
gboolean at_emit(const at_library *library, const char *path, GError **error);
