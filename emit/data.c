#include "emit/data.h"

#include "templates/error.h"

/* Strings compile in a tenth of the time and memory that lists of numbers take. C99 promises 4095
 * characters in one. */
enum { LINE_BYTES = 32, ROW_BYTES = 126 * LINE_BYTES, LEAST_INCLUDED = 1 << 20 };

/* An octal escape ends after three digits, or at the first character that is none. */
static char *write_byte(guchar byte, gboolean before_digit, char *to) {
    if (g_ascii_isprint(byte) && !strchr("\"\\?$@`", byte)) {
        *to++ = (char)byte;
        return to;
    }
    *to++ = '\\';
    for (int shift = before_digit || byte >= 64 ? 6 : byte >= 8 ? 3 : 0; shift >= 0; shift -= 3)
        *to++ = (char)('0' + (byte >> shift & 7));
    return to;
}

static void write_strings(const char *name, const guchar *bytes, gsize size, gboolean is_plain,
                          GString *out) {
    gsize row = CLAMP(size, 1, ROW_BYTES);
    g_string_append(out, "\n#if defined __GNUC__ && __GNUC__ >= 15 || defined __clang__ && "
                         "__clang_major__ >= 20\n"
                         "#pragma GCC diagnostic ignored \"-Wunterminated-string-initialization\"\n"
                         "#endif");
    g_string_append_printf(out,
                           "\nstatic const union {\n    unsigned char rows[%zu][%zu];\n"
                           "    double alignment;\n} %s_bytes%s = {{%s\n",
                           MAX((size + row - 1) / row, 1), row, name,
                           is_plain ? "" : " __attribute__((aligned(64)))", size ? "" : "\"\"");
    for (gsize first = 0; first < size; first += LINE_BYTES) {
        char line[4 * LINE_BYTES + 4] = "\"", *to = line + 1;
        gsize end = MIN(first + LINE_BYTES, size);
        for (gsize i = first; i < end; i++)
            to = write_byte(bytes[i], i + 1 < end && g_ascii_isdigit(bytes[i + 1]), to);
        g_string_append(g_string_append_len(out, line, to - line), end % row ? "\"\n" : "\",\n");
    }
    g_string_append_printf(out, "}};\n\nconst void *%s(void) {\n    return &%s_bytes;\n}\n", name,
                           name);
}

static void write_inclusion(const char *name, const char *path, GString *out) {
    g_string_append_printf(
        out, "\n__asm__(\".pushsection .rodata\\n.balign 64\\n%s_bytes: .incbin \\\"", name);
    for (const guchar *p = (const guchar *)path; *p; p++)
        g_string_append_printf(out, "\\\\%03o", *p);
    g_string_append_printf(out,
                           "\\\"\\n.popsection\");\n"
                           "extern const char %s_bytes[] __attribute__((visibility(\"hidden\")));\n"
                           "\nconst void *%s(void) {\n    return %s_bytes;\n}\n",
                           name, name, name);
}

/* Link-time optimisation would assemble when the file is gone. */
static gboolean can_include(const at_setting *s) {
    return at_platforms[s->target.platform].system == AT_LINUX && !strstr(s->cflags, "-flto") &&
           (g_str_has_prefix(s->compiler, "clang") || g_str_has_prefix(s->compiler, "gcc"));
}

gboolean at_write_data(const char *function, const char *path, const at_setting *setting,
                       gboolean stands_alone, GString *out, GError **error) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return FALSE;
    gsize size = g_mapped_file_get_length(file);
    if (size > G_MAXINT32)
        return at_refuse(error,
                         "the packed weights have %.1f GiB, and the limit is 2; set --max-packed",
                         (double)size / 0x1p30);
    if (!stands_alone && size >= LEAST_INCLUDED && can_include(setting))
        write_inclusion(function, path, out);
    else
        write_strings(function, (const guchar *)g_mapped_file_get_contents(file), size,
                      setting->target.is_plain_c, out);
    return TRUE;
}
