/* Decoding several frames of zstd at once, for a stream that has many, as pzstd's have.
 *
 * Such frames need not state their size, but are nearly all alike. So each gets the room that the
 * one before it needed. This is only a short cut: it stops at a frame that is cut, damaged or
 * larger, and leaves that one to the decoder, which knows what to say. */
#pragma once

#include "store/decoder.h"

/* With the input of `reader` at the start of a frame, produces the bytes of none, one or several.
 * `*frame_size` is what the last frame unpacked to, before and after. It is 0 afterwards if the
 * next frame is the decoder's. False only if the input cannot be read or memory ran out. */
bool zstd_frames_produce(struct reader *reader, const struct decoder_options *options,
                         uint64_t *frame_size, struct error *err);
