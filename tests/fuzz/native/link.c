/* The input is a host's messages, each after its size. They get their checksums here, but for those
 * that are to arrive as noise. */
#include "board.h"

enum { SIZE_MASK = 0x1ff, IS_NOISE = 0x8000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = {data, size};
    wx_probe *probe = board_start((uint8_t)take(&in, 1), board_host());
    while (in.left) {
        uint32_t head = take(&in, 2);
        input part = take_part(&in, head & SIZE_MASK);
        if (head & IS_NOISE)
            wx_probe_receive(probe, part.next, part.left);
        else
            board_command(part.next, part.left);
        board_poll();
    }
    board_end();
    return 0;
}
