#include "templates/npy.h"

#include "templates/error.h"

enum { MOST_AXES = 64 };

typedef struct {
    at_type type;
    gboolean is_swapped, is_fortran;
    gint64 extents[MOST_AXES + 1]; /* without those of 1; 0 ends them */
    int rank;
    GArray *all; /* if not NULL, it gets all of the extents */
    double count;
    const char *data;
} array;

/* The first group of `pattern`; empty if there is none. */
static char *find(const char *header, const char *pattern) {
    g_auto(GStrv) parts = g_regex_split_simple(pattern, header, G_REGEX_RAW, 0);
    return g_strdup(parts[0] && parts[1] ? parts[1] : "");
}

static gboolean read_header(const char *header, array *a, GError **error) {
    g_autofree char *type = find(header, "['\"]descr['\"]\\s*:\\s*['\"]([<>|=][fiub]\\d)['\"]");
    g_autofree char *order = find(header, "['\"]fortran_order['\"]\\s*:\\s*(True|False)");
    g_autofree char *shape = find(header, "['\"]shape['\"]\\s*:\\s*(\\([\\d\\s,L]*)\\)");
    if (!*order || !*shape)
        return at_refuse(error, "its header is damaged");
    for (a->type = *type ? 0 : AT_TYPES; a->type < AT_TYPES; a->type++)
        if (at_types[a->type].kind == (type[1] == 'b' ? 'u' : type[1]) &&
            (int)at_types[a->type].bytes == type[2] - '0')
            break;
    if (a->type >= AT_TYPES)
        return at_refuse(error,
                         "it holds neither integers, float32 nor float64; convert it with astype");
    a->is_swapped = *type == (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '>' : '<');
    a->is_fortran = *order == 'T';
    a->count = 1;
    for (char *p = shape; (p = strpbrk(p, G_CSET_DIGITS)) && a->rank < MOST_AXES;) {
        gint64 extent = g_ascii_strtoll(p, &p, 10);
        a->count *= (double)extent;
        if (a->all)
            g_array_append_val(a->all, extent);
        if (extent != 1)
            a->extents[a->rank++] = extent;
    }
    return TRUE;
}

/* The header's length has 2 bytes in version 1, and 4 later. */
static gboolean open_array(const char *bytes, gsize size, array *a, GError **error) {
    if (size < 12 || memcmp(bytes, "\x93NUMPY", 6) != 0)
        return at_refuse(error, "it is no .npy file; write one with numpy.save");
    gsize start = bytes[6] == 1 ? 10 : 12;
    guint32 length = 0;
    memcpy(&length, bytes + 8, start - 8);
    length = GUINT32_FROM_LE(length);
    g_autofree char *header = g_strndup(bytes + start, MIN(length, size - start));
    if (!read_header(header, a, error))
        return FALSE;
    a->data = bytes + start + MIN(length, size - start);
    return (double)(bytes + size - a->data) >= a->count * (double)at_types[a->type].bytes ||
           at_refuse(error, "it is cut short");
}

static char *extents_text(const gint64 *extents, int most) {
    GString *text = g_string_new(NULL);
    for (int axis = 0; axis < most && extents[axis]; axis++)
        if (extents[axis] > 1)
            g_string_append_printf(text, "[%" G_GINT64_FORMAT "]", extents[axis]);
    return g_string_free(text, FALSE);
}

static gboolean check_extents(const array *a, const at_argument *argument, GError **error) {
    g_autofree char *found = extents_text(a->extents, MOST_AXES),
                    *wanted = extents_text(argument->extents, AT_MAX_RANK);
    return (a->count == at_argument_elements(argument) &&
            (strcmp(found, wanted) == 0 || !strstr(found, "][") || !strstr(wanted, "]["))) ||
           at_refuse(error, "it has %.0f elements %s, and %s has %.0f %s; check --shape", a->count,
                     found, argument->name, at_argument_elements(argument), wanted);
}

static gsize place_of(const array *a, gsize index) {
    gsize place = 0;
    for (int axis = a->rank; a->is_fortran && axis-- > 0; index /= a->extents[axis])
        place = place * a->extents[axis] + index % a->extents[axis];
    return a->is_fortran ? place : index;
}

static gboolean convert(const array *a, at_type type, guint8 *to, GError **error) {
    gsize bytes = at_types[a->type].bytes, wanted = at_types[type].bytes;
    for (gsize i = 0; i < (gsize)a->count; i++, to += wanted) {
        const char *from = a->data + place_of(a, i) * bytes;
        union {
            char bytes[8];
            double aligned;
        } element = {0};
        for (gsize byte = 0; byte < bytes; byte++)
            element.bytes[byte] = from[a->is_swapped ? bytes - 1 - byte : byte];
        double value = at_element_get(a->type, &element, 0);
        gboolean loses_digits =
            at_type_is_whole(a->type) && at_type_is_whole(type) && ABS(value) >= 0x1p53;
        if (a->type != type && (!at_type_holds(type, value) || loses_digits))
            return at_refuse(error, "it holds %g, which is no %s", value, at_types[type].c_name);
        if (a->type != type)
            at_element_set(type, &element, 0, value);
        memcpy(to, &element, wanted);
    }
    return TRUE;
}

static GMappedFile *open_file(const char *path, array *a, GError **error) {
    g_autoptr(GError) problem = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &problem);
    if (!file) {
        at_refuse(error, "%s", problem->message);
        return NULL;
    }
    if (open_array(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), a, error))
        return g_steal_pointer(&file);
    g_prefix_error(error, "%s: ", path);
    return NULL;
}

gboolean at_npy_read(const char *path, const at_argument *argument, GByteArray *out,
                     GError **error) {
    double size = at_argument_elements(argument) * (double)at_types[argument->type].bytes;
    if (size + out->len > G_MAXINT32)
        return at_refuse(error, "files may give a kernel up to 2 GiB of inputs");
    array a = {0};
    g_autoptr(GMappedFile) file = open_file(path, &a, error);
    guint start = out->len;
    if (!file)
        return FALSE;
    if (check_extents(&a, argument, error) &&
        convert(&a, argument->type, g_byte_array_set_size(out, start + (guint)size)->data + start,
                error))
        return TRUE;
    g_prefix_error(error, "%s: ", path);
    return FALSE;
}

GArray *at_npy_extents(const char *path, GError **error) {
    g_autoptr(GArray) extents = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GMappedFile) file = open_file(path, &(array){.all = extents}, error);
    return file ? g_steal_pointer(&extents) : NULL;
}

GString *at_npy_format(at_type type, const gint64 *extents, int rank, const void *values) {
    enum { START = 10, ALIGNMENT = 64 };
    GString *file = g_string_new_len("\x93NUMPY\1\0\0", START);
    gsize bytes = at_types[type].bytes;
    g_string_append_printf(file, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                           G_BYTE_ORDER == G_LITTLE_ENDIAN ? '<' : '>', at_types[type].kind, bytes);
    for (int axis = 0; axis < rank; bytes *= extents[axis++])
        g_string_append_printf(file, "%" G_GINT64_FORMAT ",", extents[axis]);
    g_string_append_printf(file, ")}%*s\n", (int)(ALIGNMENT - (file->len + 3) % ALIGNMENT), "");
    guint16 length = GUINT16_TO_LE(file->len - START);
    memcpy(file->str + START - sizeof length, &length, sizeof length);
    return g_string_append_len(file, values, (gssize)bytes);
}
