#include "templates/template.h"

#include "templates/embedded.h"
#include "templates/error.h"
#include "templates/own_task.h"
#include "templates/preprocess.h"

enum { MAX_FILES = 200, DIGEST_DIGITS = 16 };

static const char builtin_prefix[] = "<autotune>/";

const char *at_embedded_text(const char *name) {
    for (const at_embedded_file *file = at_embedded_files; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return (const char *)file->text;
    return NULL;
}

/* A header beside the file that asks for it, else a built-in one, else none: the compiler's. */
static char *find_header(const at_line *line) {
    at_token quoted = at_token_peek(at_line_arguments(line));
    if (!at_token_is(line->directive, "include") || quoted.start[0] != '"' || quoted.length < 2)
        return NULL;
    g_autofree char *name = g_strndup(quoted.start + 1, quoted.length - 2);
    if (!g_str_has_prefix(line->file, builtin_prefix)) {
        g_autofree char *asker = g_canonicalize_filename(line->file, NULL);
        g_autofree char *folder = g_path_get_dirname(asker);
        g_autofree char *beside = g_canonicalize_filename(name, folder);
        if (g_file_test(beside, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&beside);
    }
    return at_embedded_text(name) ? g_strconcat(builtin_prefix, name, NULL) : NULL;
}

static gpointer read_embedded(gpointer unused) {
    (void)unused;
    GHashTable *sources = g_hash_table_new(g_str_hash, g_str_equal);
    for (const at_embedded_file *file = at_embedded_files; file->name; file++) {
        g_autofree char *path = g_strconcat(builtin_prefix, file->name, NULL);
        at_source *source = at_source_new(path, (const char *)file->text);
        g_hash_table_insert(sources, source->path, source);
    }
    return sources;
}

static at_source *read_source(const char *path, GError **error) {
    static GOnce embedded = G_ONCE_INIT;
    at_source *source = g_hash_table_lookup(g_once(&embedded, read_embedded, NULL), path);
    if (source)
        return g_atomic_rc_box_acquire(source);
    g_autofree char *text = at_read_text(path, error);
    return text ? at_source_new(path, text) : NULL;
}

static const at_source *load(at_template *template, const char *path, GChecksum *digest,
                             GError **error) {
    at_source *source = g_hash_table_lookup(template->sources, path);
    if (source)
        return source;
    if (g_hash_table_size(template->sources) == MAX_FILES) {
        at_refuse(error, "a template may have at most %d files", MAX_FILES);
        return NULL;
    }
    source = read_source(path, error);
    if (!source)
        return NULL;
    g_checksum_update(digest, (const guchar *)source->digest, -1);
    g_hash_table_insert(template->sources, source->path, source);
    for (guint i = 0; i < source->lines->len; i++) {
        at_line *line = &g_array_index(source->lines, at_line, i);
        g_autofree char *header = find_header(line);
        const at_source *included = header ? load(template, header, digest, error) : NULL;
        if (header && !included)
            return NULL;
        if (included)
            g_hash_table_insert(template->includes, line, (gpointer)included);
    }
    return source;
}

static void read_tasks(at_template *template) {
    for (guint i = 0; i < template->main->lines->len; i++) {
        const char *cursor = at_line_pragma(&g_array_index(template->main->lines, at_line, i));
        if (!cursor || !at_token_accept(&cursor, "task"))
            continue;
        do
            g_ptr_array_add(template->tasks, at_token_text(at_token_next(&cursor)));
        while (at_token_accept(&cursor, ","));
    }
}

at_template *at_template_read(const char *path, GError **error) {
    g_autoptr(at_template) template = g_new0(at_template, 1);
    g_autofree char *file = g_path_get_basename(path);
    template->name =
        g_utf8_make_valid(file, (gssize)strlen(file) - (g_str_has_suffix(file, ".c") ? 2 : 0));
    template->tasks = g_ptr_array_new_with_free_func(g_free);
    template->flags = g_ptr_array_new_with_free_func(g_free);
    template->files = g_ptr_array_new_with_free_func(g_free);
    template->companions = g_ptr_array_new_with_free_func(g_free);
    template->sources =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)at_source_release);
    template->includes = g_hash_table_new(NULL, NULL);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    template->main = load(template, path, digest, error);
    if (!template->main)
        return NULL;
    template->digest = g_strndup(g_checksum_get_string(digest), DIGEST_DIGITS);
    read_tasks(template);
    return at_template_is_builtin(template) || at_own_task_read(template, error)
               ? g_steal_pointer(&template)
               : NULL;
}

gboolean at_template_is_builtin(const at_template *template) {
    return g_str_has_prefix(template->main->path, builtin_prefix);
}

gboolean at_template_is_plain(const at_template *template) {
    return at_template_is_builtin(template) && g_str_has_prefix(template->name, "plain_");
}

void at_template_depend_on(at_template *template, const char *digest) {
    g_autofree char *both = g_strconcat(template->digest, digest, NULL);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    memcpy(template->digest, sum, DIGEST_DIGITS);
}

at_template *at_template_builtin(const char *file) {
    g_autofree char *path = g_strconcat(builtin_prefix, file, NULL);
    return at_template_read(path, NULL);
}

static gpointer read_builtin(gpointer unused) {
    (void)unused;
    GPtrArray *templates = g_ptr_array_new();
    for (const at_embedded_file *file = at_embedded_files; file->name; file++)
        if (strstr((const char *)file->text, "#pragma autotune task"))
            g_ptr_array_add(templates, at_template_builtin(file->name));
    return templates;
}

GPtrArray *at_templates_serving(const char *task, const GPtrArray *own) {
    static GOnce builtin = G_ONCE_INIT;
    GPtrArray *templates = g_ptr_array_new();
    const GPtrArray *lists[] = {g_once(&builtin, read_builtin, NULL), own};
    for (guint list = 0; list < (own ? 2U : 1U); list++)
        for (guint i = 0; i < lists[list]->len; i++)
            if (!task || g_ptr_array_find_with_equal_func(
                             ((at_template *)g_ptr_array_index(lists[list], i))->tasks, task,
                             g_str_equal, NULL))
                g_ptr_array_add(templates, g_ptr_array_index(lists[list], i));
    return templates;
}

const at_template *at_templates_find(const GPtrArray *templates, const char *name) {
    for (guint i = 0; i < templates->len; i++)
        if (strcmp(((const at_template *)g_ptr_array_index(templates, i))->name, name) == 0)
            return g_ptr_array_index(templates, i);
    return NULL;
}

void at_template_free(at_template *template) {
    g_hash_table_unref(template->includes);
    g_hash_table_unref(template->sources);
    g_clear_pointer(&template->own_task, at_own_task_free);
    g_ptr_array_unref(template->flags);
    g_ptr_array_unref(template->files);
    g_ptr_array_unref(template->companions);
    g_ptr_array_unref(template->tasks);
    g_free(template->digest);
    g_free(template->name);
    g_free(template);
}

static gboolean declare(const at_line *line, gpointer space, GError **error) {
    static const struct {
        const char *keyword;
        gboolean (*add)(at_space *space, const char *text, GError **error);
    } pragmas[] = {
        {"knob", at_space_add_knob},         {"require", at_space_add_constraint},
        {"let", at_space_add_derived},       {"feature", at_space_add_feature},
        {"estimate", at_space_set_estimate},
    };
    const char *cursor = at_line_pragma(line);
    if (!cursor)
        return TRUE;
    at_token keyword = at_token_next(&cursor);
    for (guint i = 0; i < G_N_ELEMENTS(pragmas); i++)
        if (at_token_is(keyword, pragmas[i].keyword))
            return pragmas[i].add(space, cursor, error);
    if (at_own_task_has_keyword(keyword) || at_token_is(keyword, "link"))
        return line->file == ((const at_space *)space)->template->main->path ||
               at_refuse(error,
                         "this declaration belongs in the template's own file, not a header");
    return at_token_is(keyword, "task") || at_line_shapes_loops(line) ||
           at_token_unexpected(keyword,
                               "task, shape, in, out, inout, weights, workspace, cost, link, knob, "
                               "require, let, feature, estimate, loops or unroll",
                               error);
}

at_space *at_template_space(const at_template *template, const at_scope *facts, GError **error) {
    g_autoptr(at_space) space = at_space_new(template->name, facts);
    space->template = template;
    space->digest = template->digest;
    return at_preprocess(template, space, NULL, declare, space, error) ? g_steal_pointer(&space)
                                                                       : NULL;
}
