/* A rough count of a GPU's cycles, from NVIDIA's published sizes. Before including this, a template
 * declares BLOCKS and BLOCK_THREADS; for one thread its REGISTERS, the ISSUES of its instructions
 * and its WAITS for memory; for a block its SHARED_BYTES and the FLOATS_MOVED; its LAUNCHES, and
 * the OTHER_FLOATS that its other kernels move. */
#pragma once

#pragma autotune let WARPS = ceil_div(BLOCK_THREADS, 32)
#pragma autotune let RESIDENT = min(16, 48 / WARPS, 2048 / (REGISTERS * WARPS), 98304 / (SHARED_BYTES + 1024))
#pragma autotune feature BLOCKS_A_UNIT = ceil_div(BLOCKS, GPU_UNITS)
#pragma autotune feature ACTIVE_WARPS = WARPS * max(1, min(RESIDENT, BLOCKS_A_UNIT))
#pragma autotune let WAVES = max(1, 1.0 * BLOCKS_A_UNIT * WARPS / ACTIVE_WARPS)
#pragma autotune let WORK_CYCLES = 1.0 * BLOCKS_A_UNIT * WARPS * ISSUES / min(4, ACTIVE_WARPS) * (RESIDENT ? 1 : 4)
#pragma autotune let MEMORY_CYCLES = max(400.0 * WAVES * WAITS, BLOCKS_A_UNIT * FLOATS_MOVED / 6.0)
#pragma autotune estimate 3000 * LAUNCHES + OTHER_FLOATS / (4.0 * GPU_UNITS) + max(WORK_CYCLES, MEMORY_CYCLES) + min(WORK_CYCLES, MEMORY_CYCLES) / 4
