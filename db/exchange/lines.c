#include "db/exchange/lines.h"

#include "host/channel.h"
#include "templates/error.h"

#include <errno.h>
#include <zlib.h>

enum { CHUNK_BYTES = 1 << 16, LONGEST_LINE = 1 << 20 };

typedef struct {
    const char *name;
    at_line_visitor visit;
    gpointer data;
    GString *rest; /* of a line that has not ended yet */
    gint64 number;
} splitter;

/* Zeros are what a crash leaves in a file; they become spaces, and tear no more than their line. */
static gboolean feed(splitter *s, const char *bytes, gsize size, gboolean is_last, GError **error) {
    if (!s->number && !s->rest->len && memchr(bytes, '\0', MIN(size, 16)))
        return at_refuse(error, "%s is not plain text; save it as UTF-8", s->name);
    g_string_append(g_string_append_len(s->rest, bytes, (gssize)size), is_last ? "\n" : "");
    char *line = s->rest->str, *stop = line + s->rest->len;
    for (char *zero = line; (zero = memchr(zero, '\0', stop - zero));)
        *zero = ' ';
    for (char *end; (end = strpbrk(line, "\r\n")) && (*end == '\n' || end[1]);) {
        char *next = end + 1 + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        line += !s->number++ && g_str_has_prefix(line, "\xEF\xBB\xBF") ? 3 : 0;
        line = g_strchomp(line + strspn(line, " \t"));
        if (*line && *line != '#' && !s->visit(line, s->number, s->data, error))
            return FALSE;
        line = next;
    }
    g_string_erase(s->rest, 0, line - s->rest->str);
    return s->rest->len <= LONGEST_LINE ||
           at_refuse(error,
                     "%s:%" G_GINT64_FORMAT ": a line may have 1 MiB; put each record on its own",
                     s->name, s->number + 1);
}

gboolean at_lines_read_file(const char *path, at_line_visitor visit, gpointer data,
                            GError **error) {
    gzFile file =
        strcmp(path, "-") == 0 ? gzdopen(at_host_copy_of_input(), "rb") : gzopen(path, "rbe");
    if (!file)
        return at_refuse(error, "cannot read %s: %s", path, g_strerror(errno));
    g_autoptr(GString) rest = g_string_new(NULL);
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    splitter s = {path, visit, data, rest};
    gboolean is_fine = TRUE;
    for (int got = 1; is_fine && got > 0;) {
        got = gzread(file, chunk, CHUNK_BYTES);
        is_fine = feed(&s, chunk, MAX(got, 0), got <= 0, error);
    }
    int problem = Z_OK;
    const char *reason = gzerror(file, &problem); /* it starts with the path */
    is_fine = is_fine && (problem == Z_OK || at_refuse(error, "cannot read %s", reason));
    gzclose(file);
    return is_fine;
}

gboolean at_lines_read_text(const char *name, const char *text, gsize size, at_line_visitor visit,
                            gpointer data, GError **error) {
    g_autoptr(GString) rest = g_string_new(NULL);
    return feed(&(splitter){name, visit, data, rest}, text, size, TRUE, error);
}
