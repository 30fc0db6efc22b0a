#include "cli/command.h"
#include "cli/present.h"
#include "host/terminal.h"
#include "templates/error.h"

#include <errno.h>
#include <locale.h>
#include <sqlite3.h>
#include <stdio.h>

enum { EXIT_WRONG_USAGE = 2 };

/* The first is what runs when none is named. */
static const at_command *const commands[] = {
    &at_command_tune,    &at_command_best,   &at_command_emit,    &at_command_run,
    &at_command_space,   &at_command_new,    &at_command_tasks,   &at_command_log,
    &at_command_report,  &at_command_verify, &at_command_export,  &at_command_import,
    &at_command_merge,   &at_command_hub,    &at_command_tracker, &at_command_worker,
    &at_command_devices, &at_command_doctor, &at_command_runner};

static char *overview(void) {
    GString *text = g_string_new("Finds the fastest kernel for a workload, checks it, and emits it "
                                 "as C.\n\n"
                                 "  autotune --task conv2d --target llvm\n"
                                 "  autotune emit --task conv2d --name conv -o conv.c\n"
                                 "  autotune --model net.onnx\n"
                                 "  autotune --template mine.c\n"
                                 "  autotune --knob A=1..64 --run './program {A}'\n\n"
                                 "Commands (each has its own --help):");
    for (guint i = 0; i < G_N_ELEMENTS(commands); i++)
        g_string_append_printf(text, "\n  %-7s %s", commands[i]->name, commands[i]->summary);
    return g_string_free(text, FALSE);
}

static const at_command *find_command(const char *name, GError **error) {
    for (guint i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    at_refuse(error, "unknown command '%.40s'; see autotune --help", name);
    return NULL;
}

static gboolean run(int argc, char **argv, GError **error) {
    gboolean named = argc > 1 && argv[1][0] != '-', version = FALSE;
    const at_command *command = named ? find_command(argv[1], error) : commands[0];
    if (!command)
        return FALSE;
    g_autofree char *usage =
        named ? g_strjoin(" ", command->name, command->operands, NULL) : g_strdup("[COMMAND]");
    g_autofree char *summary = named ? g_strdup(command->summary) : overview();
    g_autoptr(GOptionContext) context = g_option_context_new(usage);
    g_auto(at_request) request = {0};
    g_option_context_set_summary(context, summary);
    g_option_context_set_ignore_unknown_options(context, command->takes == AT_TAKES_ANYTHING);
    at_request_add_options(&request, command->takes, context);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    const GOptionEntry general[] = {AT_FLAG_OPTION("version", &version, "Print the version"), {0}};
    g_option_context_add_main_entries(context, general, NULL);
    g_autoptr(GError) problem = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &problem))
        return at_refuse(error, "%s; see autotune %s --help", problem->message, command->name);
    if (argc > 1 + named && !command->operands)
        return at_refuse(error,
                         "unexpected '%.40s'; the command comes first, and a value with "
                         "spaces needs quotes",
                         argv[1 + named]);
    if (version)
        return puts(PACKAGE_STRING) >= 0;
    if (request.db && !*request.db)
        return at_refuse(error, "--db is empty; name a file, or leave it out");
    if (command->takes & AT_TAKES_T1_KERNEL)
        at_request_adopt_t1(&request);
    request.operands = argv + 1 + named;
    request.operands += g_strcmp0(*request.operands, "--") == 0;
    return command->run(&request, error);
}

int main(int argc, char **argv) {
    (void)setlocale(LC_CTYPE, "");
    at_host_survive_file_limits();
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* its counting takes a lock for each allocation */
    g_autoptr(GError) error = NULL;
    if (run(argc, argv, &error) && (fflush(stdout) != 0 || ferror(stdout)))
        at_fail(&error, "cannot write the result: %s", g_strerror(errno));
    if (!error)
        return EXIT_SUCCESS;
    (void)fprintf(stderr, "autotune: %s\n", at_make_printable(error->message));
    return g_error_matches(error, AT_ERROR, AT_ERROR_INPUT) ? EXIT_WRONG_USAGE : EXIT_FAILURE;
}
