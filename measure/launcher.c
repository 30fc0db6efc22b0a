/* A launcher that can run `uname` reaches a system with a shell, which is sent the runner. Any
 * other is an emulator, and is tried with a runner file for each platform. */
#include "measure/launcher.h"

#include "measure/compiler.h"
#include "measure/diagnosis.h"
#include "templates/error.h"

enum { PROBE_SECONDS = 30 };

/* As uname and the emulators' names have them. */
static const char *const machines[] = {[AT_LINUX_X86_64] = "x86_64",
                                       [AT_LINUX_AARCH64] = "aarch64",
                                       [AT_LINUX_RISCV64] = "riscv64",
                                       [AT_WINDOWS_X86_64] = "wine"};

static at_platform platform_named_in(const char *text) {
    at_platform platform = G_N_ELEMENTS(machines) - 1;
    while (platform && !strstr(text, machines[platform]))
        platform--;
    return platform;
}

static char **command_of(const char *launcher, const char *program) {
    g_autofree char *line = g_strconcat(launcher, " ", program, NULL);
    return at_words_split(line);
}

static at_connection *try_command(at_launch *launch, const char *launcher, const char *program,
                                  GError **error) {
    g_autofree char *quoted = g_shell_quote(program);
    g_autofree char *call =
        g_strconcat(quoted, launch->is_confined && !launch->image ? " --in-tmpdir" : "", NULL);
    g_strfreev(launch->argv);
    launch->argv = command_of(launcher, call);
    return at_connection_open(launch, 0, error);
}

static at_connection *try_platform(at_launch *launch, const char *launcher, at_platform platform,
                                   gboolean has_shell, const char *own_runner, GError **error) {
    g_autofree char *path = platform == at_own_platform
                                ? g_strdup(own_runner)
                                : at_runner_build(platform, launch->scratch, launch->waiter, error);
    char *image = NULL;
    gsize size = 0;
    if (!path || (has_shell && !g_file_get_contents(path, &image, &size, error)))
        return NULL;
    launch->platform = platform;
    launch->image = has_shell ? g_bytes_new_take(image, size) : NULL;
    return try_command(launch, launcher, has_shell ? "sh" : path, error);
}

static at_connection *explore(at_launch *launch, const char *launcher, const char *own_runner,
                              GError **error) {
    g_auto(GStrv) uname = command_of(launcher, "uname -m");
    g_autofree char *name = g_path_get_basename(uname[0]);
    if (platform_named_in(name) && g_regex_match_simple("^(qemu-|wine)", name, G_REGEX_RAW, 0))
        return try_platform(launch, launcher, platform_named_in(name), FALSE, own_runner, error);
    g_autoptr(at_process) probe =
        at_process_run(launch->scratch, &(at_process_options){(const char *const *)uname},
                       PROBE_SECONDS, launch->waiter, error);
    if (!probe)
        return NULL;
    at_platform named = platform_named_in(probe->ending.code ? name : probe->said->str);
    if (named)
        return try_platform(launch, launcher, named, !probe->ending.code, own_runner, error);
    at_connection *connection = NULL;
    for (at_platform p = 1; probe->ending.code && !connection && p < G_N_ELEMENTS(machines); p++)
        connection = try_platform(launch, launcher, p, FALSE, own_runner, NULL);
    g_autofree char *complaint = at_compiler_complaint(probe);
    if (!connection)
        at_refuse(error,
                  "--launcher reaches no x86-64, AArch64 or RISC-V device; 'uname -m' through it "
                  "gave: %s. For Windows, name a runner that 'autotune runner' built with --runner",
                  complaint);
    return connection;
}

static gboolean check_command(const char *command, GError **error) {
    g_auto(GStrv) words = at_words_split(command);
    return words[0] ? at_require_program(words[0], error)
                    : at_refuse(error, "--launcher '%.60s' starts with no program", command);
}

/* `launcher`, if there is one, takes the place of the board's command. */
static at_connection *try_board(at_launch *launch, const char *name, const char *launcher,
                                GError **error) {
    g_autoptr(at_board) board = at_board_read(name, error);
    const char *command = launcher || !board ? launcher : board->run;
    if (!board || !check_command(command, error))
        return NULL;
    if (!strstr(command, AT_FIRMWARE_MARK)) {
        at_refuse(error, "the command for a board must have " AT_FIRMWARE_MARK
                         " where the file to flash goes");
        return NULL;
    }
    launch->platform = board->cpu.platform;
    launch->argv = at_words_split(command);
    launch->firmware =
        at_firmware_new(g_steal_pointer(&board), launch->scratch, launch->waiter, error);
    for (char **word = launch->argv; launch->firmware && *word; word++) {
        g_autofree char *marked = *word;
        g_auto(GStrv) pieces = g_strsplit(marked, AT_FIRMWARE_MARK, -1);
        *word = g_strjoinv(launch->firmware->path, pieces);
    }
    return launch->firmware ? at_connection_open(launch, 0, error) : NULL;
}

at_connection *at_launch_find(at_launch *launch, const at_local_options *o, GError **error) {
    launch->platform = at_own_platform;
    if (!o->launcher && !o->board)
        return try_command(launch, "", o->runner ? o->runner : o->own_runner, error);
    launch->has_launcher = TRUE;
    launch->scratch =
        !o->launcher || check_command(o->launcher, error) ? at_scratch_new(error) : NULL;
    return !launch->scratch ? NULL
           : o->board       ? try_board(launch, o->board, o->launcher, error)
           : o->runner      ? try_command(launch, o->launcher, o->runner, error)
                            : explore(launch, o->launcher, o->own_runner, error);
}

void at_launch_clear(at_launch *launch) {
    g_clear_pointer(&launch->argv, g_strfreev);
    g_clear_pointer(&launch->image, g_bytes_unref);
    g_clear_pointer(&launch->firmware, at_firmware_free);
    g_clear_pointer(&launch->scratch, at_scratch_free);
}
