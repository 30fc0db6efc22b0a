#include "cli/command.h"
#include "cli/present.h"
#include "measure/runner_build.h"
#include "templates/error.h"

static struct {
    char *target, *output;
} given;

static const GOptionEntry options[] = {
    AT_TEXT_OPTION("target", 0, &given.target, "TEXT", "As in 'llvm -mtriple=x86_64-w64-mingw32'"),
    AT_TEXT_OPTION("output", 'o', &given.output, "FILE", "The program to write"),
    {0},
};

static gboolean run(at_request *request, GError **error) {
    at_target target;
    if (!given.target || !given.output)
        return at_refuse(error, "give --target and -o, as in --target 'llvm "
                                "-mtriple=x86_64-w64-mingw32' -o autotune-runner.exe");
    if (!at_check_not_a_log(given.output, error) ||
        !at_target_parse(given.target, &(at_cpu){at_own_platform}, &target, error))
        return FALSE;
    if (at_is_bare_metal(target.platform))
        return at_refuse(error, "a board's runner is linked with each kernel; tune with --board");
    g_autoptr(at_scratch) scratch = at_scratch_new(error);
    g_autofree char *path =
        scratch ? at_runner_build(target.platform, scratch, &(at_waiter){0}, error) : NULL;
    g_autofree char *program = NULL;
    gsize size = 0;
    if (!path || !g_file_get_contents(path, &program, &size, error) ||
        !g_file_set_contents_full(given.output, program, (gssize)size,
                                  G_FILE_SET_CONTENTS_CONSISTENT, 0777, error))
        return FALSE;
    if (request->json)
        at_print_json(json_pack("{so}", "path", at_json_text(given.output)));
    else
        at_note("Wrote %s. Copy it to the device, and name it there with --runner.", given.output);
    return TRUE;
}

const at_command at_command_runner = {"runner", "build the runner for a device, to be copied there",
                                      options, run};
