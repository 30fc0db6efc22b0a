/* The sizes of a kernel's buffers. Before including this, a template includes team.h, and declares
 * `let PACKED_BYTES` and `let PART_FLOATS`, the workspace of one part. */
#pragma once

/* A core's prefetcher runs on past what it reads, and takes lines that another core is writing. So
 * an unused gap comes before each part, the first too: the caller's tensors may end right there. */
#pragma autotune let PART_GAP = PARTS > 1 ? min(PART_FLOATS, 32768) : 0
#pragma autotune let WORKSPACE_BYTES = 4 * PARTS * (PART_GAP + PART_FLOATS)

size_t workspace_size(void) {
    return WORKSPACE_BYTES;
}

size_t packed_size(void) {
    return PACKED_BYTES;
}

INLINE idx part_offset(idx part) {
    return PART_GAP + part * (PART_GAP + PART_FLOATS);
}
