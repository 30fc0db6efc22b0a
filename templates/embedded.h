/* The files that the build puts into the library: templates/builtin, and texts that go into what
 * it writes. */
#pragma once

typedef struct {
    const char *name; /* without the folder; NULL ends the table */
    const char *path; /* in the source tree */
    const unsigned char *text;
} at_embedded_file;

extern const at_embedded_file at_embedded_files[], at_runner_sources[];

/* The text of the file with this name, or NULL. */
const char *at_embedded_text(const char *name);
