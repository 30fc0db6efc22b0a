/* A C file as logical lines: a continuation or a comment can make one span several. */
#pragma once

#include "templates/token.h"

enum { AT_MAX_TEXT_BYTES = 16 << 20 };

typedef struct {
    char *text; /* with its line end */
    const char *file;
    int number;
    at_token directive; /* the name after '#'; AT_TOKEN_END on a line of code */
} at_line;

typedef struct {
    char *path;
    GArray *lines; /* at_line */
    char *digest;  /* of its code; comments and layout do not count */
} at_source;

/* Counted by g_atomic_rc_box, since templates share their headers. */
at_source *at_source_new(const char *path, const char *text);
void at_source_release(at_source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(at_source, at_source_release)

/* An empty array of at_line, which owns their texts. */
GArray *at_lines_new(void);

/* Appends `text`, which it takes over, as if it stood where `origin` does. */
void at_lines_add(GArray *lines, const at_line *origin, char *text);

/* What follows the name of the line's directive. */
static inline const char *at_line_arguments(const at_line *line) {
    return line->directive.start + line->directive.length;
}

/* What follows "#pragma autotune", or NULL on any other line. */
const char *at_line_pragma(const at_line *line);

/* Whether it is a pragma that declares nothing, and changes the loops below it. */
gboolean at_line_shapes_loops(const at_line *line);

gboolean at_line_opens_conditional(const at_line *line);

/* Puts the line's place before the message of `error`. Returns FALSE. */
gboolean at_line_blame(const at_line *line, GError **error);

/* A user's text file, unpacked if it is gzipped, with Unix line ends and no byte order mark. */
char *at_read_text_up_to(const char *path, gsize most, GError **error);

static inline char *at_read_text(const char *path, GError **error) {
    return at_read_text_up_to(path, AT_MAX_TEXT_BYTES, error);
}
