/* Models for tests, from a line for each part:
 *
 *   input x 1,3,8,8 [TYPE]      an extent of ? is open; TYPE is ONNX's number, by default float
 *   random w 4,3,3,3 LOW HIGH [TYPE]
 *   list shape TYPE 1,-1        or `scalar`, with one value
 *   external w 4,3 LOCATION OFFSET
 *   Conv x,w y pads=1,1,1,1 group=1 alpha=0.5 mode=edge     a list of one ends with a comma
 *   output y
 *
 * A name of - is left out. The values are the same for the same text. */
#pragma once

void write_model(const char *path, const char *text);
