#include "board.h"

#include "probe_fw/core/heap.h"

enum { MOST_STEPS = 2000, MOST_CYCLES = 400, MOST_CALLS = 300, LARGEST_ARENA = 32768 };

static wx_probe *probe;
static wx_target simulated;
static uint32_t calls_left;

/* A script can keep the device from running for as long as a poll lasts. */
static void count_call(void) {
    if (!calls_left || !--calls_left)
        probe->work = UINT32_MAX;
}

static uint32_t get_register(wx_target *target, uint32_t number) {
    count_call();
    return simulated.get_register(target, number);
}

static bool read_memory(wx_target *target, uint32_t address, uint8_t *bytes, uint32_t size) {
    count_call();
    return simulated.read(target, address, bytes, size);
}

static void switch_power(wx_target *target, bool on) {
    calls_left /= 2;
    count_call();
    simulated.power(target, on);
}

static void run_device(wx_target *target, const wx_run *request, wx_stop *stop) {
    count_call();
    simulated.run(target, request, stop);
}

wx_probe *board_start(uint8_t choice, wx_transport transport) {
    static const uint32_t arenas[] = {16384, WX_MIN_ARENA, 6004, LARGEST_ARENA};
    static bench benches[MOST_DEVICES];
    uint32_t number = choice % 64 % device_count, arena = arenas[choice / 64];
    wx_target *target = as_flashed(&benches[number], &devices[number]);
    simulated = *target;
    target->get_register = get_register;
    target->read = read_memory;
    target->power = switch_power;
    target->run = run_device;
    probe = malloc(sizeof *probe);
    wx_probe_init(probe, target, transport, calloc(1, arena), arena);
    board_restrain();
    return probe;
}

void board_end(void) {
    *probe->target = simulated;
    free(probe->arena);
    free(probe);
}

void board_restrain(void) {
    wx_probe_state *state = &probe->state;
    state->step_budget = wx_least(state->step_budget, MOST_STEPS);
    state->run.cycle_limit =
        wx_least(state->run.cycle_limit, state->run.clock.cycles + MOST_CYCLES);
    calls_left = MOST_CALLS;
}

enum { STARTS = 1, REACHED = 2 };

static void follow(wx_value value, uint8_t *marks, wx_value *pending, uint32_t *count) {
    if (!wx_is_reference(value))
        return;
    REQUIRE(value < probe->state.heap.used && marks[value / 4] & STARTS);
    if (!(marks[value / 4] & REACHED))
        pending[(*count)++] = value;
    marks[value / 4] |= REACHED;
}

/* A sanitizer sees the arena as one block, and so no overrun within it. */
static void check_heap(void) {
    static uint8_t marks[LARGEST_ARENA / 8];
    static wx_value pending[LARGEST_ARENA / 8];
    const wx_heap *heap = &probe->state.heap;
    uint32_t offset = 0, count = 0;
    REQUIRE(heap->used <= heap->space_size && heap->space + heap->space_size <= heap->arena_size);
    memset(marks, 0, heap->used / 4);
    for (; offset < heap->used; offset += wx_object_size(wx_at(probe, offset))) {
        REQUIRE(wx_type(wx_at(probe, offset)) < WX_OBJECT_MOVED);
        marks[offset / 4] = STARTS;
    }
    REQUIRE(offset == heap->used);
    for (int root = 0; root < WX_ROOT_COUNT; root++)
        follow(heap->roots[root], marks, pending, &count);
    while (count) {
        const wx_object *object = wx_at(probe, pending[--count]);
        for (uint32_t i = 0; wx_type(object) < WX_OBJECT_BYTES && i < wx_length(object); i++)
            follow(object->slot[i], marks, pending, &count);
    }
}

void board_poll(void) {
    board_restrain();
    wx_probe_poll(probe);
    check_heap();
}

static struct {
    uint32_t replies;
    bool is_in_frame;
} host;

static void hear(void *context, const uint8_t *bytes, uint32_t size) {
    static const bool is_reply[] = {
#define COMMAND(...) false,
#define EVENT(...) false,
#define REPLY(...) true,
#include "probe_fw/core/messages.def"
    };
    (void)context;
    if (!host.is_in_frame) {
        REQUIRE(size > 1 && bytes[0] == WX_FRAME_END && bytes[1] < COUNT(is_reply));
        host.replies += is_reply[bytes[1]];
        bytes++, size--;
    }
    REQUIRE(!memchr(bytes, WX_FRAME_END, size - 1)); /* no frame starts inside another */
    host.is_in_frame = bytes[size - 1] != WX_FRAME_END;
}

wx_transport board_host(void) {
    return (wx_transport){hear, NULL};
}

size_t put_in_frame(const uint8_t *message, size_t size, uint8_t *frame) {
    uint32_t checksum = UINT32_MAX;
    size_t count = 0;
    frame[count++] = WX_FRAME_END;
    for (size_t i = 0; i < size + WX_CHECKSUM_SIZE; i++) {
        uint8_t byte = i < size ? message[i] : (uint8_t)(~checksum >> 8 * (i - size));
        if (i < size)
            checksum = wx_add_to_checksum(checksum, byte);
        if (byte == WX_FRAME_END || byte == WX_FRAME_ESCAPE) {
            frame[count++] = WX_FRAME_ESCAPE;
            byte = byte == WX_FRAME_END ? WX_FRAME_ESCAPED_END : WX_FRAME_ESCAPED_ESCAPE;
        }
        frame[count++] = byte;
    }
    frame[count++] = WX_FRAME_END;
    return count;
}

void board_command(const uint8_t *message, size_t size) {
    uint8_t *frame = malloc(2 * size + 10);
    size_t count = put_in_frame(message, size, frame);
    board_restrain();
    wx_probe_receive(probe, frame, 1); /* ends any noise */
    host.replies = 0;
    wx_probe_receive(probe, frame + 1, count - 1);
    REQUIRE(host.replies == 1 && !host.is_in_frame);
    free(frame);
}

void board_order(wx_message_number number, const uint64_t *fields, uint32_t count, input tail) {
    uint8_t message[WX_MAX_COMMAND] = {(uint8_t)number};
    size_t size = 1;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t field = fields[i];
        for (; field > 0x7f; field >>= 7)
            message[size++] = (uint8_t)(field | 0x80);
        message[size++] = (uint8_t)field;
    }
    if (tail.left)
        memcpy(message + size, tail.next, tail.left);
    board_command(message, size + tail.left);
}

void board_load(uint32_t slot, input image) {
    for (size_t total = image.left; image.left;) {
        size_t offset = total - image.left;
        input part = take_part(&image, WX_MAX_TAIL);
        ORDER(upload, part, 1, offset, total);
    }
    ORDER(load, NO_TAIL, 1, slot);
}
