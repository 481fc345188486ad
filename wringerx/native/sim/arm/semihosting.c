/* Semihosting, with a console and nothing else: the firmware never reaches the host's files. */
#include "wringerx/native/sim/arm/system.h"
#include "wringerx/native/sim/clock.h"
#include "wringerx/native/sim/world.h"

enum {
    SYS_OPEN = 1,
    SYS_CLOSE,
    SYS_WRITEC,
    SYS_WRITE0,
    SYS_WRITE,
    SYS_READ,
    SYS_READC,
    SYS_ISERROR,
    SYS_ISTTY,
    SYS_FLEN = 0x0c,
    SYS_CLOCK = 0x10,
    SYS_TIME,
    SYS_ERRNO = 0x13,
    SYS_HEAPINFO = 0x16,
    SYS_EXIT = 0x18,
    SYS_EXIT_EXTENDED = 0x20,
};
enum { CONSOLE = 1, CONSOLE_NAME = ':' | 't' << 8 | 't' << 16, NO_SUCH_FILE = 2 };
enum { NS_IN_CENTISECOND = 10000000, NS_IN_SECOND = 1000000000 };

#define FAILED UINT32_MAX

static bool is_memory(const wx_sim *sim, uint32_t address) {
    uint8_t marks = sim->memory.marks[wx_offset(&sim->memory, address)];
    return !(marks & (WX_MARK_VACANT | WX_MARK_PERIPHERAL));
}

/* As a debugger reads: no watchpoint sees it. */
static uint32_t peek(const wx_sim *sim, uint32_t address, uint32_t size) {
    uint32_t value = 0;
    for (uint32_t i = 0; i < size; i++) {
        uint32_t offset = wx_offset(&sim->memory, address + i);
        wx_tap_load(sim, offset, 1);
        value |= (uint32_t)sim->memory.bytes[offset] << 8 * i;
    }
    return value;
}

/* Both give the number of bytes that are left over. */
static uint32_t send(wx_sim *sim, uint32_t address, uint32_t size, bool ends_at_zero) {
    for (; size && is_memory(sim, address) && (!ends_at_zero || peek(sim, address, 1)); size--)
        wx_serial_send(sim, &sim->peripherals[WX_ARM_SEMIHOSTING], peek(sim, address++, 1));
    return size;
}

/* It reads short rather than make more watched stores than a stop can tell of. */
static uint32_t receive(wx_sim *sim, uint32_t address, uint32_t size) {
    const wx_peripheral *self = &sim->peripherals[WX_ARM_SEMIHOSTING];
    for (; size && is_memory(sim, address) && wx_serial_has_input(sim, self) &&
           sim->debug.hit_count < WX_MAX_ACCESSES;
         size--)
        wx_arm_store(sim, address++, 1, wx_serial_receive(sim, self));
    return size;
}

static uint64_t read_uptime_ns(wx_sim *sim) {
    uint64_t uptime = wx_uptime_ns(sim);
    /* Firmware that polls the clock changes no state of its own while it waits. */
    *wx_peripheral_state(sim, &sim->peripherals[WX_ARM_SEMIHOSTING]) = uptime;
    sim->has_read_uptime = true;
    return uptime;
}

static uint32_t serve(wx_sim *sim, uint32_t operation, uint32_t block) {
    const wx_peripheral *self = &sim->peripherals[WX_ARM_SEMIHOSTING];
    uint32_t first = peek(sim, block, 4), second = peek(sim, block + 4, 4);
    uint32_t third = peek(sim, block + 8, 4);
    if ((operation == SYS_READ || operation == SYS_READC) && !wx_serial_has_input(sim, self))
        wx_tap_lack(sim, self->index, WX_SIM_ABSENT);
    switch (operation) {
    case SYS_OPEN:
        return third == 3 && peek(sim, first, 3) == CONSOLE_NAME ? CONSOLE : FAILED;
    case SYS_WRITEC:
        return send(sim, block, 1, false);
    case SYS_WRITE0:
        send(sim, block, UINT32_MAX, true);
        return 0;
    case SYS_WRITE:
        return send(sim, second, third, false);
    case SYS_READ:
        return receive(sim, second, third);
    case SYS_READC:
        return wx_serial_has_input(sim, self) ? wx_serial_receive(sim, self) : FAILED;
    case SYS_ISERROR:
        return first >> 31;
    case SYS_ISTTY:
        return true;
    case SYS_CLOSE:
    case SYS_FLEN:
        return 0;
    case SYS_CLOCK:
        return (uint32_t)(read_uptime_ns(sim) / NS_IN_CENTISECOND);
    case SYS_TIME:
        return (uint32_t)(read_uptime_ns(sim) / NS_IN_SECOND);
    case SYS_ERRNO:
        return NO_SUCH_FILE;
    case SYS_HEAPINFO: /* zeros leave the heap and the stack to the firmware */
        for (uint32_t i = 0; i < 16 && is_memory(sim, first + i); i++)
            wx_arm_store(sim, first + i, 1, 0);
        return 0;
    case SYS_EXIT:
    case SYS_EXIT_EXTENDED:
        WX_ARM_STATE(sim, WX_ARM_EXITED) = sim->identity.asleep = true;
        return 0;
    default:
        return FAILED;
    }
}

void wx_arm_semihost(wx_sim *sim) {
    uint32_t *registers = sim->identity.registers;
    registers[0] = serve(sim, registers[0], registers[1]);
}

const wx_model *wx_arm_semihosting(void) {
    static const wx_model model = {.keys = {.name = "arm-semihosting", .is_serial = true}};
    return &model;
}
