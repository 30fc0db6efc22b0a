#include "templates/program.h"

#include "host/files.h"
#include "templates/error.h"
#include "templates/metric.h"
#include "templates/token.h"

#include <glib/gstdio.h>

enum { MOST_READ_BYTES = 1 << 20 };

static const char *const options[AT_STEPS] = {"--build", "--run", "--check"};

/* ${NAME} is a shell's. */
static gpointer new_placeholder(gpointer unused) {
    (void)unused;
    return g_regex_new("(?<!\\$)\\{([A-Za-z_]\\w*)\\}", G_REGEX_RAW, 0, NULL);
}

static const GRegex *placeholder(void) {
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, new_placeholder, NULL);
}

static int find_knob(const at_space *space, const char *name,
                     int (*compare)(const char *, const char *)) {
    for (guint i = 0; i < space->knobs->len; i++)
        if (compare(at_space_knob(space, i)->name, name) == 0)
            return (int)i;
    return -1;
}

static void write_value(const at_config *config, guint knob, GString *out) {
    at_value_write(at_knob_value(at_space_knob(config->space, knob), config->choices[knob]), out);
}

static gboolean fill_in(const GMatchInfo *match, GString *out, gpointer data) {
    const at_config *config = data;
    g_autofree char *name = g_match_info_fetch(match, 1);
    int knob = find_knob(config->space, name, strcmp);
    if (knob < 0)
        g_string_append_printf(out, "{%s}", name);
    else
        write_value(config, knob, out);
    return FALSE;
}

/* A word that comes to nothing goes, which is how a flag is left out. */
char **at_program_command(const at_program *program, at_step step, const at_config *config) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (char **word = program->commands[step]; word && *word; word++) {
        g_autofree char *filled =
            g_regex_replace_eval(placeholder(), *word, -1, 0, 0, fill_in, (gpointer)config, NULL);
        if (*filled || !**word || word == program->commands[step])
            g_strv_builder_add(words, filled);
    }
    return program->commands[step] ? g_strv_builder_end(words) : NULL;
}

char **at_program_variables(const at_program *program, at_step step, const at_config *config) {
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < program->space->knobs->len; i++) {
        g_string_printf(text, "%s=", at_space_knob(program->space, i)->name);
        write_value(config, i, text);
        if (step != AT_BUILD || program->build_knobs >> i & 1)
            g_strv_builder_add(variables, text->str);
    }
    /* To make, what was built with other values looks up to date. */
    if (step == AT_BUILD && program->build_knobs)
        g_strv_builder_add(variables, "MAKEFLAGS=-B");
    return g_strv_builder_end(variables);
}

GHashTable *at_paths_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void at_words_find_paths(char *const *words, GHashTable *paths) {
    for (; words && *words; words++) {
        g_hash_table_add(paths, g_strdup(*words));
        g_auto(GStrv) parts = g_strsplit_set(*words, " \t\n=,;:<>|&\"'()@", -1);
        for (char **part = parts; *part; part++)
            g_hash_table_add(paths, g_strdup(*part));
    }
    g_hash_table_remove(paths, "");
}

GRegex *at_program_pattern(const char *pattern, GError **error) {
    g_autoptr(GError) problem = NULL;
    g_autoptr(GRegex) regex = g_regex_new(
        pattern, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_ANYCRLF, 0, &problem);
    if (regex && g_regex_get_capture_count(regex) > 0)
        return g_steal_pointer(&regex);
    at_refuse(error, "--metric: %s",
              problem ? problem->message : "put the number in a group, as in 'took ([0-9.]+)'");
    return NULL;
}

/* Other text in braces is the program's own, as in awk's {print}. */
static gboolean check_placeholders(const at_space *space, at_step step, const char *command,
                                   GError **error) {
    g_auto(GStrv) parts = g_regex_split(placeholder(), command, 0);
    for (char **part = parts; part[0] && part[1]; part += 2)
        if (find_knob(space, part[1], strcmp) < 0 &&
            (!strpbrk(part[1], G_CSET_a_2_z) || find_knob(space, part[1], g_ascii_strcasecmp) >= 0))
            return at_refuse(error, "%s has {%s}, and there is no knob of that name", options[step],
                             part[1]);
    return TRUE;
}

static gboolean read_command(at_program *p, at_step step, const char *command, GError **error) {
    return !command || (g_utf8_validate(command, -1, NULL) &&
                                g_shell_parse_argv(command, NULL, &p->commands[step], NULL)
                            ? check_placeholders(p->space, step, command, error)
                            : at_refuse(error, "%s cannot be split into words; check its quotes",
                                        options[step]));
}

/* `syntax` has a %s for the name. */
static void find_mentions(at_program *p, const char *syntax, const char *text) {
    for (guint i = 0; text && i < p->space->knobs->len; i++) {
        g_autoptr(GString) pattern = g_string_new(syntax);
        g_string_replace(pattern, "%s", at_space_knob(p->space, i)->name, 0);
        if (g_regex_match_simple(pattern->str, text, G_REGEX_RAW, 0))
            p->build_knobs |= (at_knob_set)1 << i;
    }
}

static void add_text(GChecksum *digest, const char *text) {
    g_checksum_update(digest, (const guchar *)(text ? text : ""),
                      text ? (gssize)strlen(text) + 1 : 1);
}

/* A build's scripts mention knobs too, as variables. Large files count by size and date. */
static void read_named_files(at_program *p, at_step step, GChecksum *digest) {
    g_autoptr(GHashTable) paths = at_paths_new();
    at_words_find_paths(p->commands[step], paths);
    char *tool = g_find_program_in_path(*p->commands[step]);
    if (tool)
        g_hash_table_add(paths, tool);
    if (g_str_has_suffix(*p->commands[step], "make"))
        at_words_find_paths((char *[]){"GNUmakefile makefile Makefile", NULL}, paths);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(paths), (GCompareFunc)strcmp);
    for (GList *path = sorted; path; path = path->next) {
        g_autofree char *stamp = at_file_stamp(path->data), *bytes = NULL;
        gsize size = 0;
        if (stamp && g_ascii_strtoll(stamp, NULL, 10) <= MOST_READ_BYTES &&
            g_file_get_contents(path->data, &bytes, &size, NULL))
            g_checksum_update(digest, (const guchar *)bytes, (gssize)size);
        else if (stamp)
            add_text(digest, stamp);
        if (step == AT_BUILD)
            find_mentions(p, "(\\$[{(]?|(getenv|environ|environ\\.get)[[(][\"'])%s\\b", bytes);
    }
}

/* Two parts: what a configuration's result depends on, then which configurations there are. */
static char *find_digest(at_program *p, const at_program_spec *spec) {
    g_autoptr(GChecksum) results = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GChecksum) choices = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GString) values = g_string_new(NULL);
    add_text(results, spec->pattern);
    add_text(results, spec->state);
    for (at_step step = 0; step < AT_STEPS; step++) {
        add_text(results, spec->commands[step]);
        if (p->commands[step])
            read_named_files(p, step, results);
    }
    for (guint i = 0; i < p->space->knobs->len; i++) {
        const at_knob *knob = at_space_knob(p->space, i);
        for (guint choice = 0; choice < knob->values->len; choice++)
            at_value_write(at_knob_value(knob, choice), g_string_append_c(values, ','));
        add_text(results, knob->name);
        add_text(choices, values->str);
        g_string_truncate(values, 0);
    }
    for (guint i = 0; i < p->space->rules->len; i++)
        add_text(choices, ((const at_rule *)g_ptr_array_index(p->space->rules, i))->text);
    return g_strdup_printf("%.16s-%.8s", g_checksum_get_string(results),
                           g_checksum_get_string(choices));
}

static gboolean is_line(const char *text) {
    return g_utf8_validate(text, -1, NULL) && !g_regex_match_simple("[[:cntrl:]]|^$", text, 0, 0);
}

static gboolean check_spec(const at_program_spec *spec, GError **error) {
    if (!spec->commands[AT_RUN])
        return at_refuse(error, "say how to run the program, as in --run './program {A}'");
    if (!spec->pattern && (spec->is_maximized || spec->unit))
        return at_refuse(
            error, "--maximize and --unit need a --metric; without one, the cost is the time");
    if ((spec->name && !is_line(spec->name)) || (spec->unit && !is_line(spec->unit)))
        return at_refuse(error, "--name and --unit each take one line, in UTF-8");
    g_autoptr(GRegex) regex = spec->pattern ? at_program_pattern(spec->pattern, error) : NULL;
    return regex || !spec->pattern;
}

/* Where the build reads no knob, they are all alike to the search. */
static void mark_runtime_knobs(at_program *p) {
    for (guint i = 0; p->build_knobs && i < p->space->knobs->len; i++) {
        at_knob *knob = g_ptr_array_index(p->space->knobs, i);
        knob->runtime = !(p->build_knobs >> i & 1);
        p->space->runtime_knobs |= (at_knob_set)knob->runtime << i;
    }
}

/* The commands themselves may hold secrets, and stay out of the log. */
static const char *made_up_name(const at_program *p, const at_program_spec *spec) {
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    for (at_step step = 0; step < AT_STEPS; step++)
        add_text(hash, spec->commands[step]);
    g_autofree char *file = g_path_get_basename(*p->commands[AT_RUN]),
                    *stem = at_as_identifier(file);
    g_autofree char *name = g_strdup_printf("%.40s_%.6s", stem, g_checksum_get_string(hash));
    return g_intern_string(name);
}

at_program *at_program_new(const at_program_spec *spec, at_space *space, GError **error) {
    g_autoptr(at_program) p = g_new(at_program, 1);
    *p = (at_program){space, .pattern = spec->pattern, .spaces = g_ptr_array_new()};
    g_ptr_array_add(p->spaces, space);
    if (!check_spec(spec, error))
        return NULL;
    for (at_step step = 0; step < AT_STEPS; step++)
        if (!read_command(p, step, spec->commands[step], error))
            return NULL;
    find_mentions(p, "\\{%s\\}|\\$[{(]?%s\\b", spec->commands[AT_BUILD]);
    space->digest = p->digest = find_digest(p, spec);
    mark_runtime_knobs(p);
    p->key = (at_key){AT_PROGRAM_TASK,
                      spec->name ? spec->name : made_up_name(p, spec),
                      "",
                      0,
                      "warm",
                      "",
                      "",
                      "",
                      spec->pattern ? at_metric_reported(spec->unit ? spec->unit : AT_BARE_COST,
                                                         spec->is_maximized)
                                    : AT_TIME,
                      .spaces = p->spaces};
    return g_steal_pointer(&p);
}

void at_program_free(at_program *p) {
    for (at_step step = 0; step < AT_STEPS; step++)
        g_strfreev(p->commands[step]);
    g_ptr_array_unref(p->spaces);
    at_space_free(p->space);
    g_free(p->digest);
    g_free(p);
}
