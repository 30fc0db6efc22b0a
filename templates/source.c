#include "templates/source.h"

#include "templates/error.h"

#include <errno.h>
#include <zlib.h>

static void clear_line(gpointer line) {
    g_free(((at_line *)line)->text);
}

GArray *at_lines_new(void) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(at_line));
    g_array_set_clear_func(lines, clear_line);
    return lines;
}

void at_lines_add(GArray *lines, const at_line *origin, char *text) {
    at_line line = {NULL, origin->file, origin->number, {AT_TOKEN_END, "", 0}};
    line.text = text;
    const char *cursor = text;
    if (at_token_accept(&cursor, "#"))
        line.directive = at_token_next(&cursor);
    g_array_append_val(lines, line);
}

static char *digest_lines(const GArray *lines) {
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < lines->len; i++) {
        const at_line *line = &g_array_index(lines, at_line, i);
        g_autofree char *code = at_tokens_text(line->text, line->text + strlen(line->text));
        g_checksum_update(digest, (const guchar *)code, -1);
        g_checksum_update(digest, (const guchar *)(line->directive.length ? "\n" : " "),
                          *code != '\0');
    }
    return g_strdup(g_checksum_get_string(digest));
}

at_source *at_source_new(const char *path, const char *text) {
    at_source *source = g_atomic_rc_box_new(at_source);
    *source = (at_source){g_strdup(path), at_lines_new()};
    at_line origin = {.file = source->path, .number = 1};
    while (*text) {
        const char *start = text;
        while (at_token_read(&text).kind > AT_TOKEN_NEWLINE) {
        }
        GString *line = g_string_new_len(start, text - start);
        if (text[-1] != '\n')
            g_string_append_c(line, '\n');
        at_lines_add(source->lines, &origin, g_string_free(line, FALSE));
        for (; start < text; start++)
            origin.number += *start == '\n';
    }
    source->digest = digest_lines(source->lines);
    return source;
}

static void clear_source(gpointer data) {
    at_source *source = data;
    g_array_unref(source->lines);
    g_free(source->path);
    g_free(source->digest);
}

void at_source_release(at_source *source) {
    g_atomic_rc_box_release_full(source, clear_source);
}

const char *at_line_pragma(const at_line *line) {
    const char *cursor = at_line_arguments(line);
    return at_token_is(line->directive, "pragma") && at_token_accept(&cursor, "autotune") ? cursor
                                                                                          : NULL;
}

gboolean at_line_shapes_loops(const at_line *line) {
    const char *cursor = at_line_pragma(line);
    return cursor && (at_token_accept(&cursor, "loops") || at_token_accept(&cursor, "unroll"));
}

gboolean at_line_opens_conditional(const at_line *line) {
    static const char *const openers[] = {"if", "ifdef", "ifndef", NULL};
    return at_token_is_any(line->directive, openers);
}

gboolean at_line_blame(const at_line *line, GError **error) {
    g_prefix_error(error, "%s:%d: ", line->file, line->number);
    return FALSE;
}

static gboolean read_bounded(const char *path, gsize most, GString *text, GError **error) {
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return at_refuse(error, "cannot read %s: %s", path, g_strerror(errno));
    char chunk[1 << 14];
    for (int got; text->len <= most && (got = gzread(file, chunk, sizeof chunk)) > 0;)
        g_string_append_len(text, chunk, got);
    int problem = Z_OK;
    const char *reason = gzerror(file, &problem); /* it starts with the path */
    if (problem != Z_OK)
        at_refuse(error, "cannot read %s", reason);
    gzclose(file);
    if (problem != Z_OK)
        return FALSE;
    if (text->len > most)
        return at_refuse(error, "%s is larger than the limit of %d MiB", path, (int)(most >> 20));
    return strlen(text->str) == text->len ||
           at_refuse(error, "%s is not plain text; save it as UTF-8", path);
}

char *at_read_text_up_to(const char *path, gsize most, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_bounded(path, most, text, error))
        return NULL;
    GString *clean = g_string_sized_new(text->len);
    for (const char *p = text->str + (g_str_has_prefix(text->str, "\xEF\xBB\xBF") ? 3 : 0); *p; p++)
        if (p[0] != '\r' || p[1] != '\n')
            g_string_append_c(clean, *p == '\r' ? '\n' : *p);
    return g_string_free(clean, FALSE);
}
