#include "templates/needs.h"

#include "templates/error.h"

enum { MOST_FILES = 5000 };

typedef struct {
    at_template *template;
    char *folder;
    GPtrArray *includes, *libraries; /* folders */
    GHashTable *seen;
    GChecksum *digest;
} inquiry;

static void inquiry_clear(inquiry *in) {
    g_free(in->folder);
    g_ptr_array_unref(in->includes);
    g_ptr_array_unref(in->libraries);
    g_hash_table_unref(in->seen);
    g_checksum_free(in->digest);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(inquiry, inquiry_clear)

static char *within(const char *folder, const char *name) {
    return g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

static gboolean follow_includes(inquiry *in, const at_source *source, GError **error);

/* A source's comments and layout do not count, as in the template itself. */
static gboolean count_file(inquiry *in, const char *path, GError **error) {
    if (!g_hash_table_add(in->seen, g_canonicalize_filename(path, NULL)))
        return TRUE;
    g_ptr_array_add(in->template->files, g_strdup(path));
    if (g_hash_table_size(in->seen) > MOST_FILES)
        return at_refuse(error, "a template may depend on at most %d files", MOST_FILES);
    g_autofree char *bytes = NULL;
    g_autoptr(GError) problem = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &bytes, &size, &problem))
        return at_refuse(error, "%s", problem->message);
    if (memchr(bytes, '\0', size)) {
        g_checksum_update(in->digest, (const guchar *)bytes, (gssize)size);
        return TRUE;
    }
    g_autoptr(at_source) source = at_source_new(path, bytes);
    g_checksum_update(in->digest, (const guchar *)source->digest, -1);
    return follow_includes(in, source, error);
}

/* The first of `folders` that has the file, or NULL. */
static const char *find_in(const GPtrArray *folders, const char *name) {
    for (guint i = 0; i < folders->len; i++) {
        g_autofree char *path = within(g_ptr_array_index(folders, i), name);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_ptr_array_index(folders, i);
    }
    return NULL;
}

static void add_flag(GPtrArray *flags, char *flag) {
    if (g_ptr_array_find_with_equal_func(flags, flag, g_str_equal, NULL))
        g_free(flag);
    else
        g_ptr_array_add(flags, flag);
}

static gboolean follow_include(inquiry *in, const at_line *line, GError **error) {
    const char *start = at_token_peek(at_line_arguments(line)).start;
    if (*start != '<' && *start != '"')
        return TRUE;
    g_autofree char *name = g_strndup(start + 1, strcspn(start + 1, ">\"\n"));
    g_autofree char *here = g_path_get_dirname(line->file), *beside = within(here, name);
    if (*start == '"' && g_file_test(beside, G_FILE_TEST_IS_REGULAR))
        return count_file(in, beside, error);
    const char *folder = find_in(in->includes, name);
    g_autofree char *path = folder ? within(folder, name) : NULL;
    /* In quotes, the compiler also finds it beside the emitted file. */
    if (folder == in->folder && line->file == in->template->main->path &&
        start[strlen(name) + 1] == '>')
        line->text[start - line->text] = line->text[start - line->text + strlen(name) + 1] = '"';
    if (folder == in->folder)
        add_flag(in->template->flags, g_strconcat("-I", folder, NULL));
    return !path || count_file(in, path, error);
}

static gboolean follow_includes(inquiry *in, const at_source *source, GError **error) {
    for (guint i = 0; i < source->lines->len; i++) {
        const at_line *line = &g_array_index(source->lines, at_line, i);
        if (at_token_is(line->directive, "include") && !follow_include(in, line, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean count_library(inquiry *in, const char *name, GError **error) {
    for (int is_static = 0; is_static < 2; is_static++) {
        g_autofree char *file = g_strconcat("lib", name, is_static ? ".a" : ".so", NULL);
        const char *folder = find_in(in->libraries, file);
        g_autofree char *path = folder ? within(folder, file) : NULL;
        if (path && !count_file(in, path, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean note_flags(inquiry *in, char **words, GError **error) {
    for (char **word = words; *word; word++) {
        gboolean is_include = g_str_has_prefix(*word, "-I");
        const char *folder = !is_include && !g_str_has_prefix(*word, "-L") ? NULL
                             : (*word)[2]                                  ? *word + 2
                                                                           : word[1];
        if (folder)
            g_ptr_array_add(is_include ? in->includes : in->libraries,
                            (gpointer)g_intern_string(folder));
    }
    for (char **word = words; *word; word++)
        if (g_str_has_prefix(*word, "-l")
                ? !count_library(in, *word + 2, error)
                : g_file_test(*word, G_FILE_TEST_IS_REGULAR) && !count_file(in, *word, error))
            return FALSE;
    return TRUE;
}

/* `-lNAME`, `-LFOLDER`, `-IFOLDER` and files, with paths from the template's folder. */
static gboolean read_link(inquiry *in, const char *cursor, GError **error) {
    g_autofree char *text = at_tokens_text(cursor, cursor + strlen(cursor));
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(text, NULL, &words, NULL))
        return at_refuse(error, "expected files, or options like -lm; check the quotes");
    for (char **word = words; *word; word++) {
        g_autofree char *given = *word;
        int prefix = *given == '-' ? 2 : 0;
        gboolean is_known = !prefix || (given[1] && given[2] && strchr("lLI", given[1]));
        g_autofree char *path =
            is_known && !g_str_has_prefix(given, "-l") ? within(in->folder, given + prefix) : NULL;
        *word = path ? g_strdup_printf("%.*s%s", prefix, given, path) : g_strdup(given);
        if (!is_known)
            return at_refuse(error, "link takes files, -lNAME, -LFOLDER and -IFOLDER, not '%.40s'",
                             given);
        if (path && !g_file_test(path, G_FILE_TEST_EXISTS))
            return at_refuse(error, "there is no %s", path);
        add_flag(g_str_has_suffix(given, ".c") ? in->template->companions : in->template->flags,
                 g_strdup(*word));
    }
    return note_flags(in, words, error);
}

gboolean at_template_find_needs(at_template *template, const char *cflags, GError **error) {
    g_auto(inquiry) in = {template,
                          g_path_get_dirname(template->main->path),
                          g_ptr_array_new(),
                          g_ptr_array_new(),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          g_checksum_new(G_CHECKSUM_SHA256)};
    g_auto(GStrv) words = NULL;
    g_ptr_array_add(in.includes, in.folder);
    g_ptr_array_add(template->files, g_strdup(template->main->path));
    if (cflags && g_shell_parse_argv(cflags, NULL, &words, NULL) && !note_flags(&in, words, error))
        return FALSE;
    for (guint i = 0; i < template->main->lines->len; i++) {
        const at_line *line = &g_array_index(template->main->lines, at_line, i);
        const char *cursor = at_line_pragma(line);
        if (cursor && at_token_accept(&cursor, "link") && !read_link(&in, cursor, error))
            return at_line_blame(line, error);
    }
    if (!follow_includes(&in, template->main, error))
        return FALSE;
    if (g_hash_table_size(in.seen))
        at_template_depend_on(template, g_checksum_get_string(in.digest));
    return TRUE;
}
