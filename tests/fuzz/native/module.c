/* The input is a module. Whatever the verifier accepts is run. */
#include "board.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = {data, size};
    wx_probe *probe = board_start((uint8_t)take(&in, 1), board_host());
    board_load(0, in);
    for (uint64_t hangs = 0; probe->state.modules[0] && hangs <= WX_HANGS_DESPITE_SCRIPT; hangs++) {
        ORDER(run, NO_TAIL, 1, WX_NEVER, hangs, hangs == WX_HANGS_DESPITE_SCRIPT, false);
        board_poll();
    }
    ORDER(tally, NO_TAIL, 1);
    ORDER(fingerprint, NO_TAIL, 1);
    ORDER(unload, NO_TAIL, 1, 0);
    board_poll();
    board_end();
    return 0;
}
