#include "cli/command.h"
#include "cli/present.h"
#include "measure/compiler.h"
#include "templates/embedded.h"
#include "templates/error.h"

#include <errno.h>

static gboolean run(at_request *request, GError **error) {
    const char *given = *request->operands ? *request->operands : "kernel.c";
    if (*request->operands && request->operands[1])
        return at_refuse(error, "name one file, as in autotune new blur.c");
    g_autofree char *path = g_strconcat(
        given, g_regex_match_simple("\\.c[ul]?$", given, G_REGEX_RAW, 0) ? "" : ".c", NULL);
    g_autofree char *starter = g_strconcat("starter", strrchr(path, '.'), NULL);
    FILE *file = fopen(path, "wxe");
    if (!file)
        return at_refuse(error, "cannot make %s: %s; name another file", path, g_strerror(errno));
    gboolean is_written = fputs(at_embedded_text(starter), file) >= 0;
    if (fclose(file) != 0 || !is_written)
        return at_fail(error, "cannot write %s: %s", path, g_strerror(errno));
    g_autofree char *word = at_shell_word(path);
    if (request->json)
        at_print_json(json_pack("{so}", "path", at_json_text(path)));
    else
        printf("Wrote %s, a kernel that works as it stands.\nNext: autotune --template %s\n", path,
               word);
    return TRUE;
}

const at_command at_command_new = {
    "new", "write a starter for a kernel of your own", NULL, run, 0, "[FILE.c|FILE.cu|FILE.cl]"};
