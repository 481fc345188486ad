/* The input is what a node hears: frames, each after its size. Each is also taken as a module in
 * its compact form. The device's one idiom is a module that reads and resends what it hears. */
#include "board.h"
#include "wringerx/native/network/compact.h"

static input converted(uint32_t (*convert)(const uint8_t *, uint32_t, uint8_t *), input from) {
    uint32_t size = convert(from.next, (uint32_t)from.left, NULL);
    uint8_t *into = malloc(size);
    REQUIRE(convert(from.next, (uint32_t)from.left, into) == size);
    return (input){into, size};
}

static void check_compact_form(input frame) {
    input image = converted(wx_expand_module, frame);
    input compact = converted(wx_compact_module, image),
          back = converted(wx_expand_module, compact);
    REQUIRE(back.left == image.left && !memcmp(back.next, image.next, image.left));
    board_load(1, image);
    free((void *)image.next);
    free((void *)compact.next);
    free((void *)back.next);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = {data, size};
    wx_probe *probe = board_start((uint8_t)take(&in, 1), board_host());
    board_load(0, (input){devices->idioms->bytes, devices->idioms->size});
    REQUIRE(probe->state.modules[0]);
    while (in.left) {
        uint32_t head = take(&in, 1);
        input frame = take_part(&in, head & 0x7f);
        ORDER(run, NO_TAIL, 1, probe->state.run.clock.cycles + 1, WX_HANGS_IGNORED, false, false);
        board_poll();
        ORDER(hear, frame, 1, head < 0x80, 2, WX_BROADCAST, 50, 1, 1);
        board_poll();
        check_compact_form(frame);
    }
    board_end();
    return 0;
}
