#include "measure/runner_build.h"

#include "measure/compiler.h"
#include "measure/diagnosis.h"
#include "templates/embedded.h"
#include "templates/error.h"

#include <glib/gstdio.h>

enum { COMPILE_SECONDS = 120 };

/* The files that are not for a system. */
static const char *const foreign_files[] = {[AT_LINUX] = "system_(windows|board)|^boards/",
                                            [AT_WINDOWS] = "system_(linux|board)|gpu/|^boards/",
                                            [AT_BARE_METAL] =
                                                "system_(linux|windows)|evict|gpu/|^boards/"};

static void add_word(GString *command, const char *word) {
    g_autofree char *quoted = at_shell_word(word);
    g_string_append_printf(command, " %s", quoted);
}

static gboolean write_file(const char *path, const void *bytes, gssize size, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0700);
    return g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static gboolean add_sources(GString *command, at_platform platform, at_scratch *scratch,
                            GError **error) {
    add_word(g_string_append(command, " -O2 -D_GNU_SOURCE -I"), at_scratch_folder(scratch));
    for (const at_embedded_file *file = at_runner_sources; file->name; file++) {
        g_autofree char *path = g_build_filename(at_scratch_folder(scratch), file->path, NULL);
        if (!write_file(path, file->text, -1, error))
            return FALSE;
        if (g_str_has_suffix(path, ".c") &&
            !g_regex_match_simple(foreign_files[at_platforms[platform].system], file->path, 0, 0))
            add_word(command, path);
    }
    return TRUE;
}

static at_process *run_compiler(GString *command, const char *output, at_scratch *scratch,
                                const at_waiter *waiter, GError **error) {
    add_word(g_string_append(command, " -o"), output);
    g_auto(GStrv) argv = at_words_split(command->str);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
    return at_require_program(argv[0], error)
               ? at_process_run(scratch,
                                &(at_process_options){(const char *const *)argv, environment},
                                COMPILE_SECONDS, waiter, error)
               : NULL;
}

/* Takes over `compiler`, which may be NULL after an error. */
static gboolean has_built(at_process *compiler, at_platform platform, GError **error) {
    g_autoptr(at_process) ended = compiler;
    if (!ended || !ended->ending.code)
        return ended != NULL;
    g_autofree char *complaint = at_compiler_complaint(ended);
    g_autofree char *diagnosis = at_diagnose(complaint, platform);
    return at_refuse(error, "the runner for %s does not build: %s", at_platforms[platform].triple,
                     diagnosis ? diagnosis : complaint);
}

char *at_runner_build(at_platform platform, at_scratch *scratch, const at_waiter *waiter,
                      GError **error) {
    const at_platform_facts *facts = &at_platforms[platform];
    g_autofree char *output =
        at_scratch_path(scratch, facts->system == AT_WINDOWS ? "-runner.exe" : "-runner");
    g_autoptr(GString) command = g_string_append(g_string_new(facts->triple), "-gcc");
    g_autofree char *gcc = g_find_program_in_path(command->str);
    if (!gcc)
        g_string_printf(command, "clang --target=%s %s", facts->triple,
                        at_cross_linker_flag(platform));
    if (!add_sources(command, platform, scratch, error))
        return NULL;
    g_string_append(command, facts->system == AT_WINDOWS ? " -static" : " -lm -ldl -lrt");
    return has_built(run_compiler(command, output, scratch, waiter, error), platform, error)
               ? g_steal_pointer(&output)
               : NULL;
}

at_firmware *at_firmware_new(at_board *board, at_scratch *scratch, const at_waiter *waiter,
                             GError **error) {
    g_autofree char *folder = g_canonicalize_filename(board->folder, at_scratch_folder(scratch));
    g_autofree char *layer = g_build_filename(folder, "board.c", NULL);
    at_firmware *f = g_new(at_firmware, 1);
    *f = (at_firmware){board,
                       scratch,
                       waiter,
                       at_scratch_path(scratch, ".o"),
                       g_build_filename(folder, "board.ld", NULL),
                       at_scratch_path(scratch, ".elf")};
    g_autoptr(GString) command = g_string_new(board->cc);
    add_word(g_string_append(command, " -DSYSTEM_IS_BOARD -ffunction-sections -r -nostdlib"),
             layer);
    if (add_sources(command, board->cpu.platform, scratch, error) &&
        has_built(run_compiler(command, f->runner, scratch, waiter, error), board->cpu.platform,
                  error) &&
        at_firmware_link(f, NULL, NULL, error))
        return f;
    at_firmware_free(f);
    return NULL;
}

void at_firmware_free(at_firmware *f) {
    at_board_free(f->board);
    g_free(f->runner);
    g_free(f->script);
    g_free(f->path);
    g_free(f);
}

static gboolean add_object(const at_firmware *f, GString *command, GBytes *object, const char *name,
                           GError **error) {
    g_autofree char *path = g_build_filename(at_scratch_folder(f->scratch), name, NULL);
    add_word(command, path);
    return write_file(path, g_bytes_get_data(object, NULL), (gssize)g_bytes_get_size(object),
                      error);
}

/* A user's C files are in both objects. The other variants of a batch are dropped. */
gboolean at_firmware_link(const at_firmware *f, GBytes *harness, const at_entrant *entrant,
                          GError **error) {
    g_autoptr(GString) command = g_string_new(f->board->cc);
    add_word(g_string_append(command,
                             " -nostartfiles --specs=nosys.specs -Wl,--gc-sections,-z,muldefs -T"),
             f->script);
    add_word(command, f->runner);
    if ((harness && !add_object(f, command, harness, "harness.o", error)) ||
        (entrant && !add_object(f, command, entrant->library, "variant.o", error)))
        return FALSE;
    g_autofree char *choice = entrant ? g_strdup_printf("-Wl,-u,%s,--defsym,at_variant=%s",
                                                        entrant->symbol, entrant->symbol)
                                      : NULL;
    if (choice)
        add_word(command, choice);
    at_process *linker =
        run_compiler(g_string_append(command, " -lm"), f->path, f->scratch, f->waiter, error);
    if (!entrant || !linker || !linker->ending.code)
        return has_built(linker, f->board->cpu.platform, error);
    g_autofree char *complaint = at_compiler_complaint(linker);
    if (strstr(complaint, "overflowed by"))
        at_trial_fail(entrant->result, AT_OUT_OF_MEMORY, "it does not fit the board: %s",
                      strstr(complaint, "region") ? strstr(complaint, "region") : complaint);
    else
        at_trial_fail(entrant->result, AT_LOAD_ERROR, "%s", complaint);
    at_process_free(linker);
    return TRUE;
}
