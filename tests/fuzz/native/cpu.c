/* The input writes a program, sets registers, injects faults and runs two devices. One runs
 * straight through. The other is stepped, watched, looked at and taken back, and must end up the
 * same. */
#include "harness.h"

enum { AREA_SIZE = 1000, MOST_AREAS = 4, MOST_INSTRUCTIONS = 256, MOST_STOPS = 2000 };

typedef struct {
    const device *chip;
    input in;
    wx_target *straight, *probed;
    wx_checkpoint *earlier; /* of `probed` */
    uint32_t area, filled[MOST_AREAS], register_index;
    wx_clock clock;
} trial;

#define ON_BOTH(t, function, ...)                                                                  \
    ((t)->straight->function((t)->straight, __VA_ARGS__),                                          \
     (t)->probed->function((t)->probed, __VA_ARGS__))

/* Mostly one near the last, so that the settings of a peripheral come to mean something. */
static uint32_t take_register(trial *t) {
    uint32_t choice = take(&t->in, 1), count = t->chip->registers_count;
    t->register_index =
        choice < 192 ? t->register_index + count + choice % 16 - 8 : take(&t->in, 2);
    return t->chip->registers[t->register_index %= count];
}

static uint32_t take_address(trial *t) {
    const device *chip = t->chip;
    uint32_t choice = take(&t->in, 1);
    const wx_sim_region *region = &chip->config.regions[choice / 8 % chip->config.region_count];
    switch (choice % 8) {
    case 0:
        return chip->ram.start + take(&t->in, 2) % chip->ram.size;
    case 1:
        return chip->areas[choice / 8 % chip->areas_count].address + take(&t->in, 1);
    case 2:
        return region->start + (choice & 128 ? region->size : 0) + (int8_t)take(&t->in, 1) / 8;
    case 3:
        return take_register(t) + choice / 8;
    default:
        return take_register(t);
    }
}

static uint32_t take_value(trial *t) {
    static const uint32_t keys[] = {0x5a00, 0xa500, 0x05fa0000, 0xffffff00};
    uint32_t choice = take(&t->in, 1);
    switch (choice % 8) {
    case 0:
        return choice / 8;
    case 1:
        return 1u << choice / 8;
    case 2:
        return take(&t->in, 1) << choice / 8;
    case 3:
        return keys[choice / 8 % COUNT(keys)] | take(&t->in, 1);
    case 4:
        return take_address(t);
    case 5:
        return take(&t->in, 4);
    default:
        return take(&t->in, 2);
    }
}

static void append(trial *t, const void *code, uint32_t size) {
    const piece *area = &t->chip->areas[t->area];
    uint32_t *filled = &t->filled[t->area];
    if (*filled + size > AREA_SIZE)
        return;
    ON_BOTH(t, write, area->address + *filled, code, size);
    *filled += size;
    ON_BOTH(t, write, area->address + *filled, area->bytes, area->size);
}

/* The firmware's own access: a debugger's passes by passwords and by what a load sets off. */
static void append_access(trial *t, bool is_store, uint32_t width) {
    uint32_t address = take_address(t), value = is_store ? take_value(t) : 0;
    uint16_t low = (uint16_t)address, datum = (uint16_t)value;
    if (t->chip->config.core[0] == 'm') {
        uint16_t byte = width == 0 ? 0x40 : 0, opcode = width == 1 ? 0xd0b2 : 0x40b2;
        uint16_t store[] = {opcode | byte, datum, low}, load[] = {0x4214 | byte, low};
        append(t, is_store ? store : load, is_store ? sizeof store : sizeof load);
    } else if (t->chip->config.core[0] == 'a') {
        uint16_t store[] = {0xe000 | (datum & 0xf0) << 4 | (datum & 15), 0x9300, low};
        uint16_t load[] = {0x9100, low};
        append(t, is_store ? store : load, is_store ? sizeof store : sizeof load);
    } else { /* loads r0 and r1 from the two words that it then jumps over */
        uint16_t access = (width == 0 ? 0x7001 : width == 1 ? 0x8001 : 0x6001) | !is_store << 11;
        uint16_t code[] = {0xbf00, 0x4801,        0x4902, access,     0xe003,
                           low,    address >> 16, datum,  value >> 16};
        bool is_aligned = t->filled[t->area] % 4 == 0;
        append(t, code + is_aligned, sizeof code - 2 * is_aligned);
    }
}

/* With FUZZ_TELL set, to look into an input that has failed. */
static void tell(const char *name, const wx_stop *stop) {
    static int is_asked = -1;
    if (is_asked < 0)
        is_asked = getenv("FUZZ_TELL") != NULL;
    if (is_asked)
        fprintf(
            stderr,
            "%s: reason %d, detail %u, pc %#x from %#x, %llu instructions, %llu cycles, %llu ns\n",
            name, stop->reason, stop->detail, stop->pc, stop->last_pc,
            (unsigned long long)stop->clock.instructions, (unsigned long long)stop->clock.cycles,
            (unsigned long long)stop->clock.nanoseconds);
}

static bool is_at_limit(const wx_stop *stop, const wx_run *request) {
    return stop->clock.instructions >= request->until.instructions ||
           stop->clock.cycles >= request->until.cycles;
}

typedef enum { BY_INSTRUCTIONS, BY_CYCLES, BY_BREAKPOINTS, WATCHED, LOOKED_AT, MANNERS } manner;

/* A breakpoint or a watchpoint takes an instruction away from the specialised handlers. */
static wx_stop run_in_pieces(trial *t, const wx_run *whole, manner how, uint32_t stride) {
    wx_target *target = t->probed;
    wx_run request = *whole;
    wx_stop stop = {.clock = t->clock};
    if (how == WATCHED)
        target->arm_watchpoint(target, t->chip->ram.start, t->chip->ram.size,
                               WX_ACCESS_READ | WX_ACCESS_WRITE);
    for (uint32_t stops = 0;; stops++) {
        bool is_cut = stops < MOST_STOPS;
        request.until = whole->until;
        request.stepping = how == BY_BREAKPOINTS;
        if (is_cut && how == BY_INSTRUCTIONS)
            request.until.instructions = stop.clock.instructions + 1;
        if (is_cut && (how == BY_CYCLES || how == LOOKED_AT) &&
            stop.clock.cycles + stride < whole->until.cycles)
            request.until.cycles = stop.clock.cycles + stride;
        target->run(target, &request, &stop);
        tell("  probed", &stop);
        if ((request.resume = stop.reason == WX_STOP_BREAKPOINT))
            target->arm_breakpoint(target, stop.pc);
        else if (stop.reason == WX_STOP_LIMIT ? is_at_limit(&stop, whole)
                                              : stop.reason != WX_STOP_ACCESS)
            break;
        /* A stuck bit holds in a timer's count only when that is brought up to date. */
        if (how == LOOKED_AT && !wx_sim_of(target)->identity.stuck_count)
            target->fingerprint(target);
    }
    target->disarm_all(target);
    return stop;
}

static void require_alike(trial *t, const wx_stop *a, const wx_stop *b) {
    REQUIRE(a->reason == b->reason && a->detail == b->detail && a->pc == b->pc);
    REQUIRE(!memcmp(&a->clock, &b->clock, sizeof a->clock));
    REQUIRE(t->straight->fingerprint(t->straight) == t->probed->fingerprint(t->probed));
    REQUIRE(wx_sim_of(t->straight)->books.path == wx_sim_of(t->probed)->books.path);
}

static void run(trial *t) {
    uint32_t span = take(&t->in, 1), way = take(&t->in, 1);
    uint64_t cycles = (uint64_t)(4 + span % 4) << span / 4 % 15;
    wx_run request = {
        .until = {t->clock.instructions + MOST_INSTRUCTIONS, t->clock.cycles + cycles, WX_NEVER}};
    wx_stop straight, probed;
    t->straight->run(t->straight, &request, &straight);
    tell("straight", &straight);
    if (way & 128) {
        wx_checkpoint_take(t->earlier, wx_sim_of(t->probed));
        t->probed->run(t->probed, &request, &probed);
        wx_checkpoint_restore(t->earlier, wx_sim_of(t->probed));
    }
    probed = run_in_pieces(t, &request, way % MANNERS, 1 + (uint32_t)cycles / (3 + way % 32));
    require_alike(t, &straight, &probed);
    t->clock = straight.clock;
}

static void disturb(trial *t) {
    uint32_t choice = take(&t->in, 1), channel = take(&t->in, 1), value = take_value(t), address;
    switch (choice % 8) {
    case 0:
        ON_BOTH(t, power, false);
        ON_BOTH(t, power, true);
        break;
    case 1:
        ON_BOTH(t, input, WX_INPUT_INTERRUPT, t->chip->vectors[channel % t->chip->vectors_count],
                0);
        break;
    case 2:
        ON_BOTH(t, input, WX_INPUT_PIN, choice / 8 * 32 + channel % 16, value & 1);
        break;
    case 3:
        ON_BOTH(t, input, (wx_input_kind)(choice / 8 % WX_INPUT_DRAIN), channel, value);
        break;
    case 4:
        address = take_address(t);
        ON_BOTH(t, stick, address, (uint8_t)channel, (uint8_t)value);
        break;
    case 5:
        t->straight->skip(t->straight);
        t->probed->skip(t->probed);
        break;
    default:
        address = take_address(t);
        ON_BOTH(t, write, address, (const uint8_t *)&value, 1 + channel % 4);
    }
}

static void obey(trial *t) {
    const device *chip = t->chip;
    uint32_t order = take(&t->in, 1), detail = order / 16, value;
    switch (order % 16) {
    case 0:
    case 1:
    case 2:
    case 3:
        value = take(&t->in, 2 + 2 * (detail & 1));
        append(t, &value, 2 + 2 * (detail & 1));
        break;
    case 4:
        append(t, chip->idioms[detail % chip->idioms_count].bytes,
               chip->idioms[detail % chip->idioms_count].size);
        break;
    case 5:
    case 6:
    case 7:
    case 8:
    case 9:
        append_access(t, order % 16 != 5, detail % 4);
        break;
    case 10:
        t->area = detail % chip->areas_count;
        if (detail >= 8)
            ON_BOTH(t, set_register, t->straight->capabilities.pc_register,
                    chip->areas[t->area].address);
        break;
    case 11:
        detail = take(&t->in, 1) % t->straight->capabilities.register_count;
        value = take_value(t);
        ON_BOTH(t, set_register, detail, value);
        break;
    case 12:
        disturb(t);
        break;
    default:
        run(t);
    }
}

/* A new device has no cache, so its hash and its code come from the state alone. */
static void go_on_in_a_new_device(trial *t) {
    wx_sim *original = wx_sim_of(t->straight), *copy = wx_sim_new(&t->chip->config);
    size_t size = wx_sim_state_size(original);
    uint8_t *state = malloc(size);
    wx_sim_save(original, state);
    for (uint32_t i = 0; i < original->peripheral_count; i++)
        if (original->serial_inputs[i].size)
            wx_sim_serial_input(copy, i, original->serial_inputs[i].bytes,
                                original->serial_inputs[i].size);
    REQUIRE(wx_sim_restore(copy, state, size));
    t->probed = &copy->target;
    t->in = (input){(const uint8_t[]){32, BY_INSTRUCTIONS}, 2};
    run(t);
    free(state);
    wx_sim_free(copy);
}

static wx_target *booted(bench *at, const device *chip) {
    bool is_new = !at->sim;
    wx_target *target = as_flashed(at, chip);
    for (uint32_t i = 0; is_new && i < chip->config.peripheral_count; i++)
        if (wx_sim_model_keys(chip->config.peripherals[i].model)->is_serial)
            wx_sim_serial_input(at->sim, i, (const uint8_t *)"input", 5);
    target->power(target, true);
    target->set_register(target, target->capabilities.sp_register,
                         chip->ram.start + chip->ram.size - 16);
    return target;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static bench benches[MOST_DEVICES][2];
    static wx_checkpoint checkpoints[MOST_DEVICES];
    trial t = {.in = {data, size}};
    uint32_t number = take(&t.in, 1) % device_count, sum = 0;
    t.chip = &devices[number];
    t.straight = booted(&benches[number][0], t.chip);
    t.probed = booted(&benches[number][1], t.chip);
    t.earlier = &checkpoints[number];
    if (!t.earlier->bytes)
        REQUIRE(wx_checkpoint_init(t.earlier, wx_sim_of(t.probed), 1));
    while (t.in.left)
        obey(&t);
    t.in = (input){(const uint8_t[]){32, BY_BREAKPOINTS}, 2};
    run(&t);
    for (size_t i = 0; i < size; i++)
        sum += data[i];
    if (sum % 251 == 1) /* it is slow */
        go_on_in_a_new_device(&t);
    return 0;
}
