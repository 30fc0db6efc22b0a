/* Networks, in a build without protobuf-c. */
#include "cli/command.h"
#include "cli/model.h"
#include "templates/error.h"

static gboolean refuse(at_request *request, GError **error) {
    (void)request;
    return at_refuse(error,
                     "this build cannot read ONNX; install protobuf-c (on Debian: apt install "
                     "libprotobuf-c-dev protobuf-c-compiler), and build it again");
}

const struct at_model_calls at_models = {refuse};

const at_command at_command_run = {"run",  "(not in this build)", NULL,
                                   refuse, AT_TAKES_ANYTHING,     "..."};
