AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) --embed-dir=$(srcdir) \
	$(CORE_CFLAGS) $(TOOLS_CFLAGS) $(LAB_CFLAGS) $(ONNX_CFLAGS)
AM_CFLAGS = -std=c23 -fopenmp-simd -fno-semantic-interposition -Wall -Wextra -Wshadow \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
ACLOCAL_AMFLAGS = -I build-aux

bin_PROGRAMS = autotune autotune-runner
lib_LTLIBRARIES = libautotune.la
include_HEADERS = include/autotune.h

# The installed library is the first of these: look-up has no need of the second's dependencies.
noinst_LTLIBRARIES = libcore.la libtools.la

libcore_la_SOURCES = \
	host/channel.h host/child.h host/files.h host/machine.h host/terminal.h \
	host/linux/machine.c host/posix/channel.c host/posix/child.c host/posix/files.c \
	host/posix/terminal.c templates/calibration.h templates/config.c templates/config.h \
	templates/convolution.h templates/count.c templates/count.h templates/cpu.c \
	templates/cpu.h templates/cpu_names.c templates/cpu_names.h templates/cpu_probe.h \
	templates/default.c templates/default.h templates/element.h templates/embedded.h \
	templates/error.c templates/error.h templates/expr.h templates/expr_eval.c \
	templates/expr_parse.c templates/expr_tree.h templates/gpu.h \
	templates/gpu_target.c templates/gpu_target.h templates/launch.c templates/launch.h \
	templates/t1_kernel.c templates/t1_kernel.h templates/key.h templates/knob.c \
	templates/knob.h templates/limit.c templates/limit.h templates/list.c templates/list.h \
	templates/listing.c templates/listing.h templates/loops.c templates/loops.h \
	templates/loose_space.c templates/loose_space.h templates/metric.h templates/needs.c \
	templates/needs.h templates/npy.c templates/npy.h templates/outline.c templates/outline.h \
	templates/own_task.c templates/own_task.h templates/platform.c templates/platform.h \
	templates/precedent.h templates/preprocess.c templates/preprocess.h templates/problem.c \
	templates/problem.h templates/program.c templates/program.h templates/recording.c \
	templates/recording.h templates/render.c templates/render.h templates/scope.c \
	templates/scope.h templates/shape.c templates/shape.h templates/signature.c \
	templates/signature.h templates/sketch.c templates/sketch.h templates/source.c \
	templates/source.h templates/space.c templates/space.h templates/t1.c templates/t1.h \
	templates/target.c templates/target.h templates/task.c templates/task.h \
	templates/task_batch_matmul.c templates/task_conv2d.c templates/task_dense.c \
	templates/template.c templates/template.h templates/token.c templates/token.h \
	templates/trial.c templates/trial.h templates/value.c templates/value.h templates/walk.c \
	templates/walk.h templates/workload.c templates/workload.h templates/workload_list.c \
	templates/workload_list.h measure/board.c measure/board.h measure/builder.c \
	measure/builder.h measure/cache.c measure/cache.h measure/checkup.c measure/checkup.h \
	measure/compiler.c measure/compiler.h measure/connection.c measure/connection.h \
	measure/cores.c measure/cores.h measure/diagnosis.c measure/diagnosis.h measure/docket.c \
	measure/docket.h measure/errand.c measure/errand.h measure/evaluator.h \
	measure/gpu_program.c measure/gpu_program.h measure/site.c measure/harness.c \
	measure/harness.h measure/kernel_evaluator.c measure/kernel_evaluator.h measure/launcher.c \
	measure/launcher.h measure/local_site.c measure/local_site.h measure/probe.c \
	measure/probe.h measure/process.c measure/process.h measure/program_evaluator.c \
	measure/program_evaluator.h measure/program_rig.c measure/program_rig.h \
	measure/replay_evaluator.c measure/replay_evaluator.h measure/rig.c measure/rig.h \
	measure/rounds.c measure/rounds.h \
	measure/runner_build.c measure/runner_build.h measure/running.c measure/running.h \
	measure/scratch.c measure/scratch.h measure/shadow.c measure/shadow.h measure/site.h \
	measure/station.c measure/station.h measure/workshop.c measure/workshop.h db/baseline.c \
	db/baseline.h db/devices.c db/devices.h db/kin.c db/kin.h db/log.c db/log.h db/lookup.c \
	db/lookup.h db/neighbours.c db/neighbours.h db/program.c db/program.h db/recorder.c \
	db/recorder.h db/row.c db/row.h db/sql.c db/sql.h db/winner.c db/winner.h emit/bundle.c \
	emit/bundle.h emit/destination.c emit/destination.h emit/launcher.c emit/launcher.h \
	emit/data.c emit/data.h emit/library.c emit/library.h emit/packer.c emit/packer.h \
	emit/output.c emit/output.h api/autotune.c
nodist_libcore_la_SOURCES = embedded.c
libcore_la_LIBADD = $(CORE_LIBS)

libtools_la_SOURCES = \
	db/exchange/autotvm.c db/exchange/autotvm.h db/exchange/export.c db/exchange/export.h \
	db/exchange/git.h db/exchange/hub.c db/exchange/hub.h db/exchange/import.c \
	db/exchange/import.h db/exchange/intake.c db/exchange/intake.h db/exchange/jsonl.c \
	db/exchange/jsonl.h db/exchange/lines.c db/exchange/lines.h db/exchange/provenance.c \
	db/exchange/provenance.h db/exchange/record.c db/exchange/record.h \
	db/exchange/recording_csv.c db/exchange/recording_file.c db/exchange/recording_file.h \
	db/exchange/recording_json.c db/exchange/regexp.c db/exchange/regexp.h db/exchange/relay.c \
	db/exchange/relay.h db/exchange/remote.c db/exchange/remote.h db/exchange/selection.c \
	db/exchange/selection.h db/exchange/summary.c db/exchange/summary.h \
	db/exchange/workload_file.c db/exchange/workload_file.h tuner/archive.c tuner/archive.h \
	tuner/budget.c tuner/budget.h tuner/campaign.c tuner/campaign.h tuner/features.c \
	tuner/features.h tuner/forest.c tuner/forest.h tuner/gp.c tuner/gp.h tuner/ids.h \
	tuner/leaders.c tuner/leaders.h tuner/ledger.c tuner/ledger.h tuner/moves.c tuner/moves.h \
	tuner/pool.c tuner/pool.h tuner/search.c tuner/search.h tuner/session.c tuner/session.h \
	tuner/strategy.c tuner/strategy.h tuner/strategy_anneal.c tuner/strategy_ga.c \
	tuner/strategy_grid.c tuner/strategy_model.c tuner/strategy_random.c tuner/strategy_xgb.c \
	tuner/surrogate.c tuner/surrogate.h tuner/verify.c tuner/verify.h tuner/yardstick.c \
	tuner/yardstick.h report/chart.c report/chart.h report/html.h report/influence.c \
	report/influence.h report/page.c report/page.h
libtools_la_LIBADD = $(TOOLS_LIBS)

libautotune_la_SOURCES =
libautotune_la_LIBADD = libcore.la
libautotune_la_LDFLAGS = -version-info 0:0:0 -no-undefined -export-symbols-regex '^autotune_'

autotune_SOURCES = \
	cli/best.c cli/command.h cli/doctor.c cli/emit.c cli/export.c cli/findings.c \
	cli/findings.h cli/hub.c cli/import.c cli/lab.h cli/log.c cli/main.c cli/model.h cli/new.c \
	cli/present.c cli/present.h cli/program.c cli/program.h cli/progress.c cli/progress.h \
	cli/replay.c cli/report.c cli/request.c cli/request.h cli/runner.c cli/site.c cli/site.h \
	cli/space.c cli/table.c cli/table.h cli/tasks.c cli/tune.c cli/tuning.c cli/tuning.h \
	cli/verify.c
autotune_LDADD = libtools.la libcore.la

rpc_sources = \
	rpc/answerer.c rpc/answerer.h rpc/blobs.c rpc/blobs.h rpc/caller.c rpc/caller.h \
	rpc/certificate.c rpc/certificate.h rpc/choice.c rpc/choice.h rpc/lab_file.c \
	rpc/lab_file.h rpc/lab_site.c rpc/lab_site.h rpc/link.c rpc/link.h rpc/roll.c rpc/roll.h \
	rpc/tracker.c rpc/tracker.h rpc/wire.c rpc/wire.h rpc/worker.c rpc/worker.h
if LAB
libtools_la_SOURCES += $(rpc_sources)
libtools_la_LIBADD += $(LAB_LIBS)
autotune_SOURCES += cli/devices.c cli/lab.c cli/tracker.c cli/worker.c
else
autotune_SOURCES += cli/no_lab.c
endif

model_sources = \
	model/code.c model/code.h model/final.c model/final.h model/fold.c model/fold.h \
	model/graph.c model/graph.h model/inputs.c model/inputs.h model/layer.c model/layer.h \
	model/lowering.c model/lowering.h model/map.c model/map.h model/network.c \
	model/network.h model/node.c model/node.h model/onnx_file.c model/onnx_file.h \
	model/operator.c model/operator.h model/operators/elementwise.c model/operators/parts.c \
	model/operators/pools.c model/operators/products.c model/operators/quantising.c \
	model/operators/reductions.c model/operators/resampling.c model/operators/shapes.c \
	model/operators/sliding.c model/operators/sliding.h model/plan.c model/plan.h \
	model/race.c model/race.h model/schedule.c model/schedule.h model/step_code.c \
	model/step_code.h model/tensor.c model/tensor.h model/window.c model/window.h
generated_by_protoc = model/onnx.pb-c.c model/onnx.pb-c.h
if ONNX
libtools_la_SOURCES += $(model_sources)
nodist_libtools_la_SOURCES = $(generated_by_protoc)
libtools_la_LIBADD += $(ONNX_LIBS)
autotune_SOURCES += cli/model.c cli/run.c
BUILT_SOURCES = $(generated_by_protoc)
else
autotune_SOURCES += cli/no_model.c
endif

model/onnx.pb-c.c: model/onnx.pb-c.h
model/onnx.pb-c.h: model/onnx.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/model/onnx.proto

# The runner needs libc alone. Its comparing loop is worth vectorising.
autotune_runner_SOURCES = \
	measure/runner/abi.h measure/runner/bench.c measure/runner/bench.h measure/runner/buffer.c \
	measure/runner/buffer.h measure/runner/candidate.c measure/runner/candidate.h \
	measure/runner/gpu/candidate.c measure/runner/gpu/cuda.c measure/runner/gpu/cuda_api.h \
	measure/runner/gpu/driver.h measure/runner/gpu/gpu.h measure/runner/gpu/nvrtc.c \
	measure/runner/gpu/opencl.c measure/runner/gpu/opencl_api.h measure/runner/gpu/programs.c \
	measure/runner/gpu/support.c measure/runner/gpu/support.h \
	measure/runner/check.c measure/runner/check.h measure/runner/evict.c \
	measure/runner/main.c measure/runner/median.h measure/runner/operands.c measure/runner/operands.h \
	measure/runner/reply.c measure/runner/reply.h measure/runner/samples.h \
	measure/runner/system.h measure/runner/system_linux.c measure/runner/tensor.c \
	measure/runner/tensor.h templates/cpu.c templates/cpu.h templates/cpu_probe.h \
	templates/element.h templates/gpu.h
autotune_runner_CFLAGS = $(AM_CFLAGS) -ftree-vectorize

# Runners for other systems are built when they are needed. Users copy a board to make their own.
foreign_runner_sources = measure/runner/board.h measure/runner/system_board.c \
	measure/runner/system_windows.c $(nobase_dist_pkgdata_DATA)
nobase_dist_pkgdata_DATA = boards/mps2-an386/board.c boards/mps2-an386/board.ini \
	boards/mps2-an386/board.ld

# Templates are tried in this order, so the plain ones must come last.
embedded_files = \
	templates/builtin/basics.h templates/builtin/buffers.h templates/builtin/cell.h \
	templates/builtin/channelwise.c templates/builtin/channelwise_tile.h \
	templates/builtin/rounding.h templates/builtin/strassen.c \
	templates/builtin/conv.h templates/builtin/conv_f32.h \
	templates/builtin/conv_i8.h templates/builtin/direct.c templates/builtin/dots.c templates/builtin/even_blocks.h \
	templates/builtin/gpu.h templates/builtin/gpu_depthwise.c templates/builtin/gpu_direct.c \
	templates/builtin/gpu_chunks.h templates/builtin/gpu_estimate.h templates/builtin/gpu_implicit.h \
	templates/builtin/gpu_winograd.c \
	templates/builtin/gpu_operands.h templates/builtin/gpu_product.h templates/builtin/gpu_tiled.c \
	templates/builtin/gpu_vector.h templates/builtin/launch_cuda.h templates/builtin/launch_opencl.h \
	templates/builtin/packing_program.h templates/builtin/step_formulas.c \
	templates/builtin/step_reduce.c templates/builtin/step_resample.c \
	templates/builtin/starter.cl templates/builtin/starter.cu \
	templates/builtin/operands.h templates/builtin/operands_f32.h \
	templates/builtin/operands_i8.h templates/builtin/padded_input.h \
	templates/builtin/panels.c templates/builtin/patches.h templates/builtin/pixel_team.h \
	templates/builtin/planes.h templates/builtin/reference_conv2d.c \
	templates/builtin/starter.c templates/builtin/team.h templates/builtin/tile.h \
	templates/builtin/unfolded.c templates/builtin/vector.h templates/builtin/winograd.c \
	templates/builtin/winograd_blocks.h templates/builtin/winograd_frame.h \
	templates/builtin/winograd_lean.c \
	templates/builtin/winograd_points.h templates/builtin/winograd_transforms.h \
	templates/builtin/plain.h templates/builtin/plain_channels.c \
	templates/builtin/plain_product.c templates/builtin/plain_tile_f32.h \
	templates/builtin/plain_tile_i8.h templates/builtin/plain_winograd.c measure/runner/abi.h \
	templates/cpu_probe.h report/report.css report/report.js

# The compiler notes which files it embeds, so only the list is a prerequisite here.
embedded.c: build-aux/embed Makefile
	$(AM_V_GEN)($(SHELL) $(srcdir)/build-aux/embed at_embedded_files $(embedded_files) && \
		$(SHELL) $(srcdir)/build-aux/embed at_runner_sources $(autotune_runner_SOURCES) \
		$(foreign_runner_sources)) >$@.tmp && mv $@.tmp $@

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/autotune.pc
aclocaldir = $(datadir)/aclocal
dist_aclocal_DATA = packaging/autotune.m4
cmakedir = $(libdir)/cmake/autotune
cmake_DATA = packaging/autotune-config.cmake packaging/autotune-config-version.cmake
# For the administrator to copy to /etc/systemd/system.
unitsdir = $(pkgdatadir)/systemd
units_DATA = packaging/autotune-tracker.service packaging/autotune-worker@.service
packaging_inputs = packaging/autotune.pc.in packaging/autotune-config.cmake.in \
	packaging/autotune-config-version.cmake.in packaging/autotune-tracker.service.in \
	packaging/autotune-worker@.service.in

# Made here, since configure would leave ${prefix} in the folders' names.
$(pkgconfig_DATA) $(cmake_DATA) $(units_DATA): Makefile $(packaging_inputs)
	$(AM_V_GEN)$(MKDIR_P) packaging && sed -e 's|@bindir[@]|$(bindir)|' \
		-e 's|@libdir[@]|$(libdir)|' -e 's|@includedir[@]|$(includedir)|' \
		-e 's|@VERSION[@]|$(VERSION)|' $(srcdir)/$@.in >$@

CLEANFILES = $(units_DATA) embedded.c $(generated_by_protoc) $(pkgconfig_DATA) $(cmake_DATA)
dist_doc_DATA = README.md CHANGELOG.md
EXTRA_DIST = $(embedded_files) $(foreign_runner_sources) $(packaging_inputs) build-aux/embed \
	model/onnx.proto dev docs examples tests/browser.js tests/installed tests/logs tests/templates

check_PROGRAMS = tests/suite
tests_suite_SOURCES = \
	tests/lab.c tests/lab.h \
	tests/records.c tests/records.h tests/suite.c tests/suite.h tests/test_command.c \
	tests/test_concurrency.c tests/test_devices.c tests/test_doctor.c tests/test_exchange.c \
	tests/test_expr.c tests/test_fuzz.c tests/test_git.c tests/test_gpu.c \
	tests/test_kernels.c tests/test_log.c \
	tests/test_lookup.c tests/test_measure.c tests/test_own.c tests/test_plain_c.c \
	tests/test_program.c tests/test_render.c tests/test_replay.c tests/test_report.c \
	tests/test_search.c tests/test_space.c tests/test_t1.c tests/test_workload.c
if LAB
tests_suite_SOURCES += tests/test_lab.c tests/test_lab_faults.c
endif
if ONNX
tests_suite_SOURCES += tests/networks.c tests/networks.h tests/onnx_writer.c tests/onnx_writer.h \
	tests/test_network.c tests/test_operators.c
endif
tests_suite_LDADD = libtools.la libcore.la
dist_check_SCRIPTS = tests/half-kernels tests/half-others
TESTS = $(dist_check_SCRIPTS)
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
AM_TESTS_ENVIRONMENT = LC_ALL=C; export LC_ALL;
