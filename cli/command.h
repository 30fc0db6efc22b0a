/* A command is a file that fills in an at_command, and a row in main.c. */
#pragma once

#include "cli/request.h"

typedef struct {
    const char *name, *summary;
    const GOptionEntry *options; /* its own, besides those of a request; may be NULL */
    gboolean (*run)(at_request *request, GError **error);
    at_option_set takes;
    const char *operands; /* as --help shows them; NULL if it takes none */
} at_command;

extern const at_command at_command_tune, at_command_best, at_command_emit, at_command_space,
    at_command_tasks, at_command_log, at_command_report, at_command_verify, at_command_export,
    at_command_import, at_command_merge, at_command_hub, at_command_tracker, at_command_worker,
    at_command_devices, at_command_new, at_command_doctor, at_command_runner, at_command_run;

/* Options are read as bytes, so that no locale has a say in them. */
#define AT_TEXT_OPTION(name, letter, variable, placeholder, help)                                  \
    {name, letter, 0, G_OPTION_ARG_FILENAME, variable, help, placeholder}
#define AT_FLAG_OPTION(name, variable, help) {name, 0, 0, G_OPTION_ARG_NONE, variable, help, NULL}
