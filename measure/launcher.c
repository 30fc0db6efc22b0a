/* A launcher that can run `uname` reaches a system with a shell, which is sent the runner. Any
 * other is an emulator, and is tried with a runner file for each architecture. */
#include "measure/launcher.h"

#include "measure/compiler.h"
#include "templates/embedded.h"
#include "templates/error.h"
#include "templates/target.h"

#include <glib/gstdio.h>

enum { PROBE_SECONDS = 30, COMPILE_SECONDS = 120 };

/* As uname and the emulators' names have them. */
static const char *const machines[] = {
    [AT_ARCH_X86_64] = "x86_64", [AT_ARCH_AARCH64] = "aarch64", [AT_ARCH_RISCV64] = "riscv64"};

static at_arch arch_named_in(const char *text) {
    at_arch arch = G_N_ELEMENTS(machines) - 1;
    while (arch && !strstr(text, machines[arch]))
        arch--;
    return arch;
}

static char **command_of(const char *launcher, const char *program) {
    g_autofree char *line = g_strconcat(launcher, " ", program, NULL);
    return at_words_split(line);
}

static at_process *run_to_end(const at_launch *launch, char **argv, double seconds,
                              GError **error) {
    g_autoptr(at_process) process =
        at_process_start(launch->scratch, &(at_process_options){(const char *const *)argv}, error);
    return process && at_process_wait(process, seconds, launch->waiter, error)
               ? g_steal_pointer(&process)
               : NULL;
}

/* Appends the paths of those to compile. */
static gboolean write_sources(const char *folder, GStrvBuilder *paths, GError **error) {
    for (const at_embedded_file *file = at_runner_sources; file->name; file++) {
        g_autofree char *path = g_build_filename(folder, file->path, NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        g_mkdir_with_parents(parent, 0700);
        if (!g_file_set_contents_full(path, (const char *)file->text, -1, G_FILE_SET_CONTENTS_NONE,
                                      0600, error))
            return FALSE;
        if (g_str_has_suffix(path, ".c"))
            g_strv_builder_add(paths, path);
    }
    return TRUE;
}

static char *build_runner(const at_launch *launch, at_arch arch, GError **error) {
    const char *folder = at_scratch_folder(launch->scratch);
    g_autofree char *output = g_strconcat(folder, "/autotune-runner-", machines[arch], NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, AT_DEFAULT_CC, "-target", at_target_triple(&(at_target){arch}),
                            "-fuse-ld=lld", "-O2", "-D_GNU_SOURCE", "-I", folder, "-o", output,
                            NULL);
    if (!write_sources(folder, words, error))
        return NULL;
    g_strv_builder_add_many(words, "-lm", "-ldl", "-lrt", NULL);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_autoptr(at_process) compiler = run_to_end(launch, argv, COMPILE_SECONDS, error);
    if (compiler && !compiler->ending.code)
        return g_steal_pointer(&output);
    if (compiler) {
        g_autofree char *complaint = at_compiler_complaint(compiler);
        at_refuse(error, "%s", complaint);
    }
    g_prefix_error(error,
                   "building a runner for %s takes clang, lld and its C library (on Debian: "
                   "libc6-dev-*-cross and libgcc-*-dev-*-cross), or else name one with --runner: ",
                   machines[arch]);
    return NULL;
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

static at_connection *try_arch(at_launch *launch, const char *launcher, at_arch arch,
                               gboolean has_shell, const char *own_runner, GError **error) {
    g_autofree char *path =
        arch == at_host_arch ? g_strdup(own_runner) : build_runner(launch, arch, error);
    char *image = NULL;
    gsize size = 0;
    if (!path || (has_shell && !g_file_get_contents(path, &image, &size, error)))
        return NULL;
    launch->image = has_shell ? g_bytes_new_take(image, size) : NULL;
    return try_command(launch, launcher, has_shell ? "sh" : path, error);
}

at_connection *at_launch_find(at_launch *launch, const char *launcher, const char *runner,
                              const char *own_runner, GError **error) {
    if (!launcher)
        return try_command(launch, "", runner ? runner : own_runner, error);
    g_auto(GStrv) words = at_words_split(launcher);
    g_autofree char *program = words[0] ? g_find_program_in_path(words[0]) : NULL;
    if (!program) {
        at_refuse(error, "--launcher '%.60s' starts with no program that is installed", launcher);
        return NULL;
    }
    launch->has_launcher = TRUE;
    if (runner)
        return try_command(launch, launcher, runner, error);
    g_auto(GStrv) uname = command_of(launcher, "uname -m");
    launch->scratch = at_scratch_new(error);
    g_autoptr(at_process) probe =
        launch->scratch ? run_to_end(launch, uname, PROBE_SECONDS, error) : NULL;
    if (!probe)
        return NULL;
    at_arch named = arch_named_in(probe->ending.code ? words[0] : probe->said->str);
    if (named)
        return try_arch(launch, launcher, named, !probe->ending.code, own_runner, error);
    at_connection *connection = NULL;
    for (at_arch arch = 1; probe->ending.code && !connection && arch < G_N_ELEMENTS(machines);
         arch++)
        connection = try_arch(launch, launcher, arch, FALSE, own_runner, NULL);
    g_autofree char *complaint = at_compiler_complaint(probe);
    if (!connection)
        at_refuse(error,
                  "--launcher reaches no x86-64, AArch64 or RISC-V device; 'uname -m' through it "
                  "gave: %s",
                  complaint);
    return connection;
}

void at_launch_clear(at_launch *launch) {
    g_clear_pointer(&launch->argv, g_strfreev);
    g_clear_pointer(&launch->image, g_bytes_unref);
    g_clear_pointer(&launch->scratch, at_scratch_free);
}
