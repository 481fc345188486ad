/* The input is what a board's UART gets: packets, each after its size and the time before it. */
#include "probe_fw/serial/line.h"
#include "board.h"

enum { SIZE_MASK = 0x7f, IS_NOISE = 0x80, LAST_SESSION = 0x7e };

static struct {
    wx_uart uart;
    wx_line *line;
    input in, arriving;
    uint8_t frame[2 * SIZE_MASK + 10];
    uint32_t milliseconds, idle_turns;
    bool is_quiet;
} wire;

/* A probe waits for good for a host to take its replies, so in the end a new one comes. */
static void next_packet(void) {
    uint8_t session = LAST_SESSION + (wire.line->host.session == LAST_SESSION);
    uint8_t open[] = {WX_PACKET_OPEN, session, WX_PROTOCOL_VERSION, 100};
    input packet = {open, sizeof open};
    uint32_t head = 0;
    if (wire.in.left) {
        head = take(&wire.in, 1);
        wire.milliseconds += take(&wire.in, 1);
        packet = take_part(&wire.in, head & SIZE_MASK);
    } else {
        REQUIRE(++wire.idle_turns < 100);
    }
    wire.arriving = head & IS_NOISE
                        ? packet
                        : (input){wire.frame, put_in_frame(packet.next, packet.left, wire.frame)};
}

/* There is a gap after each packet, in which the probe gets on with its work. */
static uint32_t give(wx_uart *uart, uint8_t *bytes, uint32_t most) {
    (void)uart;
    if (!wire.arriving.left && !(wire.is_quiet = !wire.is_quiet))
        next_packet();
    input part = take_part(&wire.arriving, most);
    if (part.left)
        memcpy(bytes, part.next, part.left);
    return (uint32_t)part.left;
}

static void check_sent(wx_uart *uart, const uint8_t *bytes, uint32_t size) {
    (void)uart, (void)bytes, (void)size;
    const wx_line_session *host = &wire.line->host;
    REQUIRE(host->next <= host->end && host->sent <= host->end && host->end <= WX_LINE_QUEUE);
    REQUIRE((uint16_t)(host->arrived - host->taken) <= WX_WINDOW_TO_PROBE);
}

static uint32_t tell_time(wx_uart *uart) {
    (void)uart;
    board_restrain();
    return wire.milliseconds;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    memset(&wire, 0, sizeof wire);
    wire.uart = (wx_uart){give, check_sent, tell_time};
    wire.in = (input){data, size};
    wire.arriving.next = wire.frame;
    wire.line = malloc(sizeof *wire.line);
    wx_probe *probe = board_start((uint8_t)take(&wire.in, 1), wx_line_transport(wire.line));
    wx_line_init(wire.line, &wire.uart, probe);
    while (wire.in.left || wire.arriving.left)
        wx_line_poll(wire.line);
    board_end();
    free(wire.line);
    return 0;
}
