#include "measure/board.h"

#include "measure/compiler.h"
#include "templates/embedded.h"
#include "templates/error.h"

static const char *const keys[] = {"triple", "unit", "cc", "run", NULL};
enum { TRIPLE, UNIT, CC, RUN, KEYS };

static char *read_description(at_board *board, const char *name, GError **error) {
    g_autofree char *builtin = g_strconcat("boards/", name, "/board.ini", NULL);
    for (const at_embedded_file *file = at_runner_sources; file->name; file++)
        if (g_ascii_strcasecmp(file->path, builtin) == 0) {
            board->is_builtin = TRUE;
            board->folder = g_path_get_dirname(file->path);
            return g_strdup((const char *)file->text);
        }
    board->folder = g_canonicalize_filename(name, NULL);
    g_autofree char *path = g_build_filename(name, "board.ini", NULL);
    if (g_file_test(name, G_FILE_TEST_IS_DIR))
        return at_read_text(path, error);
    at_refuse(error, "--board is mps2-an386, or the folder of a board.ini; '%.60s' is neither",
              name);
    return NULL;
}

static gboolean read_values(const char *text, char *values[KEYS], GError **error) {
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) problem = NULL;
    if (!g_key_file_load_from_data(file, text, -1, G_KEY_FILE_NONE, &problem))
        return at_refuse(error, "%s", problem->message);
    g_autofree char *group = g_key_file_get_start_group(file);
    g_auto(GStrv) given = group ? g_key_file_get_keys(file, group, NULL, NULL) : g_new0(char *, 1);
    for (char **key = given; *key; key++) {
        int index = 0;
        while (keys[index] && g_ascii_strcasecmp(keys[index], *key) != 0)
            index++;
        if (!keys[index])
            return at_refuse(error, "unknown key '%.40s'; there are triple, unit, cc and run",
                             *key);
        g_free(values[index]);
        g_autofree char *line = g_key_file_get_value(file, group, *key, NULL);
        values[index] = at_words_normalize(keys[index], line, error);
        if (!values[index])
            return FALSE;
    }
    for (int index = 0; index < KEYS; index++)
        if (index != CC && (!values[index] || !*values[index]))
            return at_refuse(error, "it needs a line '%s = ...'", keys[index]);
    return TRUE;
}

static gboolean describe(at_board *board, char *const values[KEYS], GError **error) {
    g_autofree char *text = g_strconcat("c -mtriple=", values[TRIPLE], NULL);
    g_autofree char *base = g_path_get_basename(board->folder), *name = g_str_to_ascii(base, "C");
    g_autofree char *unit = g_ascii_strdown(values[UNIT], -1);
    at_target target;
    if (!at_target_parse(text, &board->cpu, &target, error))
        return FALSE;
    const at_platform_facts *facts = &at_platforms[target.platform];
    if (facts->system != AT_BARE_METAL || (!(values[CC] && *values[CC]) && !facts->cc))
        return at_refuse(error,
                         "its triple must be thumbv7em-none-eabihf; or none, with a line 'cc = "
                         "...'; not '%.40s'",
                         values[TRIPLE]);
    if (!g_regex_match_simple("^[a-z]{1,20}$", unit, G_REGEX_RAW, 0))
        return at_refuse(error, "its unit must be a word, such as cycles, not '%.40s'", unit);
    board->cpu.platform = target.platform;
    g_snprintf(board->cpu.model, sizeof board->cpu.model, "%.80s" AT_BEFORE_UNIT "%s", name, unit);
    board->cc = values[CC] && *values[CC] ? g_strdup(values[CC])
                                          : g_strconcat(facts->cc, " ", facts->flags, NULL);
    board->run = g_strdup(values[RUN]);
    return TRUE;
}

at_board *at_board_read(const char *name, GError **error) {
    g_autoptr(at_board) board = g_new0(at_board, 1);
    g_autofree char *text = read_description(board, name, error);
    char *values[KEYS] = {0};
    gboolean is_read = text && read_values(text, values, error) && describe(board, values, error);
    for (int index = 0; index < KEYS; index++)
        g_free(values[index]);
    if (text && !is_read)
        g_prefix_error(error, "%s/board.ini: ", name);
    return is_read ? g_steal_pointer(&board) : NULL;
}

void at_board_free(at_board *board) {
    g_free(board->folder);
    g_free(board->cc);
    g_free(board->run);
    g_free(board);
}
