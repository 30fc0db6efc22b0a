#include "templates/template.h"

#include "templates/embedded.h"
#include "templates/error.h"
#include "templates/launch.h"
#include "templates/own_task.h"
#include "templates/preprocess.h"
#include "templates/t1_kernel.h"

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

/* `text` is NULL unless it stands for the file's own. */
static at_source *read_source(const char *path, const char *text, GError **error) {
    static GOnce embedded = G_ONCE_INIT;
    at_source *source = g_hash_table_lookup(g_once(&embedded, read_embedded, NULL), path);
    if (source)
        return g_atomic_rc_box_acquire(source);
    g_autofree char *own = text ? NULL : at_read_text(path, error);
    return text || own ? at_source_new(path, text ? text : own) : NULL;
}

static const at_source *load(at_template *template, const char *path, const char *text,
                             GChecksum *digest, GError **error) {
    at_source *source = g_hash_table_lookup(template->sources, path);
    if (source)
        return source;
    if (g_hash_table_size(template->sources) == MAX_FILES) {
        at_refuse(error, "a template may have at most %d files", MAX_FILES);
        return NULL;
    }
    source = read_source(path, text, error);
    if (!source)
        return NULL;
    g_checksum_update(digest, (const guchar *)source->digest, -1);
    g_hash_table_insert(template->sources, source->path, source);
    for (guint i = 0; i < source->lines->len; i++) {
        at_line *line = &g_array_index(source->lines, at_line, i);
        const char *pragma = at_line_pragma(line);
        template->is_for_gpu |= pragma && at_token_accept(&pragma, "launch");
        g_autofree char *header = find_header(line);
        const at_source *included = header ? load(template, header, NULL, digest, error) : NULL;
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

/* Names it, and returns its file's extension in lower case if that is one of ours. */
static char *take_name(at_template *template, const char *path) {
    g_autofree char *file = g_path_get_basename(path);
    char *dot = strrchr(file, '.');
    gboolean is_known =
        dot && g_regex_match_simple("^\\.(c|cu|cl|json)$", dot, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    char *extension = g_ascii_strdown(is_known ? dot : "", -1);
    template->name = g_utf8_make_valid(file, (gssize)(strlen(file) - strlen(extension)));
    template->api = strcmp(extension, ".cu") == 0   ? AT_CUDA
                    : strcmp(extension, ".cl") == 0 ? AT_OPENCL
                                                    : AT_NO_GPU;
    return extension;
}

static gboolean load_main(at_template *template, const char *path, GError **error) {
    g_autofree char *extension = take_name(template, path);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    template->is_for_gpu = strcmp(extension, ".json") == 0;
    g_autofree char *text = template->is_for_gpu ? at_t1_kernel_read(path, template, error) : NULL;
    if (template->is_for_gpu && !text)
        return FALSE;
    g_autofree char *t1 = json_dumps(template->t1, JSON_SORT_KEYS);
    g_checksum_update(digest, (const guchar *)(t1 ? t1 : ""), -1);
    template->main = load(template, path, text, digest, error);
    template->digest = g_strndup(g_checksum_get_string(digest), DIGEST_DIGITS);
    return template->main &&
           (!template->api || template->is_for_gpu ||
            at_refuse(error, "%s needs a line like '#pragma autotune launch NAME grid(X) block(X)'",
                      path));
}

at_template *at_template_read(const char *path, GError **error) {
    g_autoptr(at_template) template = g_new0(at_template, 1);
    template->gpu_flags = g_ptr_array_new_with_free_func(g_free);
    template->tasks = g_ptr_array_new_with_free_func(g_free);
    template->flags = g_ptr_array_new_with_free_func(g_free);
    template->files = g_ptr_array_new_with_free_func(g_free);
    template->companions = g_ptr_array_new_with_free_func(g_free);
    template->sources =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)at_source_release);
    template->includes = g_hash_table_new(NULL, NULL);
    if (!load_main(template, path, error))
        return NULL;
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

gboolean at_template_suits(const at_template *template, const at_target *target) {
    return template->api ? template->api == target->gpu.api
                         : template->is_for_gpu == (target->gpu.api != AT_NO_GPU);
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
    g_ptr_array_unref(template->gpu_flags);
    json_decref(template->t1);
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
        {"estimate", at_space_set_estimate}, {"launch", at_space_add_launch},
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
                               "require, let, feature, estimate, launch, loops or unroll",
                               error);
}

at_space *at_template_space(const at_template *template, const at_scope *facts, GError **error) {
    g_autoptr(at_space) space = at_space_new(template->name, facts);
    space->template = template;
    space->digest = template->digest;
    if (template->t1 && !at_t1_kernel_declare(template->t1, space, error)) {
        g_prefix_error(error, "%s: ", template->main->path);
        return NULL;
    }
    return at_preprocess(template, space, NULL, declare, space, error) ? g_steal_pointer(&space)
                                                                       : NULL;
}
