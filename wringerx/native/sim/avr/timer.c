/* A timer/counter of 8 or 16 bits, which may run on a watch crystal. It is brought up to date when
 * somebody looks, and its alarm is at the next flag that interrupts. */
#include "wringerx/native/sim/avr/alarms.h"
#include "wringerx/native/sim/avr/counter.h"
#include "wringerx/native/sim/avr/lookahead.h"

/* A register of 16 bits is its low byte, at an even place, and then its high byte. */
enum {
    TCNT = 0,
    ICR = 2,
    OCR = 4,
    TCCRA = OCR + 2 * WX_AVR_CHANNELS,
    TCCRB,
    TCCRC,
    TIFR,
    TIMSK,
    TIFR_C,
    TIMSK_C,
    ASSR,
    GTCCR,
    PRR
};
enum { CRYSTAL_HZ };
/* The numbers start with each flag's bit. */
enum { ASYNCHRONOUS_BIT = WX_AVR_TIMER_FLAGS, PRESCALER_RESET_BIT, POWER_BIT };
/* The state. TICK_PS is 0 for a timer that does not count. TEMP carries the high bytes. */
enum { TICK_PS, TICKS_TO_ALARM, COMPARES, COURSE, TEMP };
enum { COUNTS_DOWN = 1, BLOCKED = 2 };

enum { CLOCK_SELECT = 7, EXTERNAL_CLOCK = 6, TSM = 0x80, EXCLK = 0x40 };
enum { FARTHEST_ALARM = 1 << 20 }; /* ticks */

static bool is_wide(const wx_peripheral *self) {
    return wx_has_register(self, TCNT + 1);
}

static uint16_t get_word(const wx_sim *sim, const wx_peripheral *self, uint32_t low) {
    return (uint16_t)(wx_register_get(sim, self, low) | wx_register_get(sim, self, low + 1) << 8);
}

static uint32_t clock_select(const wx_sim *sim, const wx_peripheral *self) {
    return wx_register_get(sim, self, wx_has_register(self, TCCRB) ? TCCRB : TCCRA) & CLOCK_SELECT;
}

static bool on_crystal(const wx_sim *sim, const wx_peripheral *self) {
    return wx_register_get(sim, self, ASSR) & wx_avr_bit(self, ASYNCHRONOUS_BIT);
}

static bool on_pin(const wx_sim *sim, const wx_peripheral *self) {
    return !wx_has_register(self, ASSR) && clock_select(sim, self) >= EXTERNAL_CLOCK;
}

static uint64_t tick_ps(const wx_sim *sim, const wx_peripheral *self) {
    static const uint16_t dividers[2][8] = {{0, 1, 8, 64, 256, 1024},
                                            {0, 1, 8, 32, 64, 128, 256, 1024}};
    uint64_t divider = dividers[wx_has_register(self, ASSR)][clock_select(sim, self)];
    return on_crystal(sim, self) ? divider * wx_period_ps(self->wiring.rates[CRYSTAL_HZ])
                                 : divider * sim->cycle_ps;
}

static wx_avr_counter mode_of(const wx_sim *sim, const wx_peripheral *self) {
#define MODE(kind, source, fixed)                                                                  \
    { .waveform = WX_AVR_##kind, .top_source = WX_AVR_TOP_##source, .top = fixed }
    /* Reserved modes count as normal. */
    static const wx_avr_counter narrow[8] = {
        MODE(PLAIN, FIXED, 0xff),  MODE(PHASE_CORRECT, FIXED, 0xff),
        MODE(PLAIN, COMPARE_A, 0), MODE(FAST_PWM, FIXED, 0xff),
        MODE(PLAIN, FIXED, 0xff),  MODE(PHASE_CORRECT, COMPARE_A, 0),
        MODE(PLAIN, FIXED, 0xff),  MODE(FAST_PWM, COMPARE_A, 0),
    };
    static const wx_avr_counter wide[16] = {
        MODE(PLAIN, FIXED, 0xffff),
        MODE(PHASE_CORRECT, FIXED, 0xff),
        MODE(PHASE_CORRECT, FIXED, 0x1ff),
        MODE(PHASE_CORRECT, FIXED, 0x3ff),
        MODE(PLAIN, COMPARE_A, 0),
        MODE(FAST_PWM, FIXED, 0xff),
        MODE(FAST_PWM, FIXED, 0x1ff),
        MODE(FAST_PWM, FIXED, 0x3ff),
        MODE(FREQUENCY_CORRECT, CAPTURE, 0),
        MODE(FREQUENCY_CORRECT, COMPARE_A, 0),
        MODE(PHASE_CORRECT, CAPTURE, 0),
        MODE(PHASE_CORRECT, COMPARE_A, 0),
        MODE(PLAIN, CAPTURE, 0),
        MODE(PLAIN, FIXED, 0xffff),
        MODE(FAST_PWM, CAPTURE, 0),
        MODE(FAST_PWM, COMPARE_A, 0),
    };
#undef MODE
    uint32_t a = wx_register_get(sim, self, TCCRA), b = wx_register_get(sim, self, TCCRB);
    if (!wx_has_register(self, TCCRB))
        return narrow[(a >> 6 & 1) | (a >> 2 & 2)];
    return is_wide(self) ? wide[(a & 3) | (b >> 1 & 12)] : narrow[(a & 3) | (b >> 1 & 4)];
}

/* Gathers a bit for each flag from TIFR or from TIMSK. Channel C's may be in another register. */
static uint8_t gather(const wx_sim *sim, const wx_peripheral *self, uint32_t reg) {
    uint32_t usual = wx_register_get(sim, self, reg),
             of_c = wx_register_get(sim, self, reg + TIFR_C - TIFR), found = 0;
    for (uint32_t flag = 0; flag < WX_AVR_TIMER_FLAGS; flag++)
        found |=
            (flag == WX_AVR_COMPARE_C ? of_c : usual) & wx_avr_bit(self, flag) ? 1u << flag : 0;
    return (uint8_t)found;
}

static uint32_t register_of(uint32_t flag) {
    return flag == WX_AVR_COMPARE_C ? TIFR_C : TIFR;
}

/* As it was when it was last brought up to date. */
static wx_avr_counter counter_of(const wx_sim *sim, const wx_peripheral *self) {
    const uint64_t *state = sim->identity.peripherals[self->index];
    wx_avr_counter counter = mode_of(sim, self);
    counter.max = is_wide(self) ? 0xffff : 0xff;
    if (counter.top_source == WX_AVR_TOP_CAPTURE)
        counter.top = get_word(sim, self, ICR);
    for (uint32_t channel = 0; channel < WX_AVR_CHANNELS; channel++) {
        counter.buffered[channel] = get_word(sim, self, OCR + 2 * channel);
        counter.compare[channel] = counter.waveform == WX_AVR_PLAIN
                                       ? counter.buffered[channel]
                                       : (uint16_t)(state[COMPARES] >> 16 * channel);
    }
    counter.count = get_word(sim, self, TCNT);
    counter.down = state[COURSE] & COUNTS_DOWN && counter.waveform >= WX_AVR_PHASE_CORRECT;
    counter.blocked = state[COURSE] & BLOCKED;
    counter.flags = gather(sim, self, TIFR);
    return counter;
}

/* Stores the counter, requests its interrupts and sets its alarm. */
static void settle(wx_sim *sim, const wx_peripheral *self, wx_avr_counter counter,
                   int64_t next_tick_ps) {
    uint64_t *state = wx_peripheral_state(sim, self);
    state[COMPARES] = counter.compare[0] | (uint64_t)counter.compare[1] << 16 |
                      (uint64_t)counter.compare[2] << 32;
    state[COURSE] = (counter.down ? COUNTS_DOWN : 0) | (counter.blocked ? BLOCKED : 0);
    wx_register_set(sim, self, TCNT, counter.count);
    wx_register_set(sim, self, TCNT + 1, counter.count >> 8);
    uint8_t enabled = gather(sim, self, TIMSK), added = counter.flags & ~gather(sim, self, TIFR);
    for (uint32_t flag = 0; flag < WX_AVR_TIMER_FLAGS; flag++) {
        if (added >> flag & 1)
            wx_avr_set_bits(sim, self, register_of(flag), wx_avr_bit(self, flag), 0xff);
        wx_avr_request(sim, self, flag, (enabled & counter.flags) >> flag & 1);
    }
    if (!state[TICK_PS]) {
        state[TICKS_TO_ALARM] = 0;
        wx_avr_alarm_cancel(sim, self, 0);
        return;
    }
    uint8_t awaited = enabled & ~counter.flags;
    state[TICKS_TO_ALARM] =
        awaited ? wx_avr_count(&counter, FARTHEST_ALARM, awaited) : FARTHEST_ALARM;
    wx_avr_alarm_set(sim, self, 0,
                     next_tick_ps + (int64_t)((state[TICKS_TO_ALARM] - 1) * state[TICK_PS]));
}

/* Not above 0 if the timer is behind. */
static int64_t next_tick_ps(wx_sim *sim, const wx_peripheral *self) {
    const uint64_t *state = wx_peripheral_state(sim, self);
    if (!state[TICK_PS])
        return 0;
    return wx_avr_alarm_left_ps(sim, self, 0) -
           (int64_t)((state[TICKS_TO_ALARM] - 1) * state[TICK_PS]);
}

static void refresh(wx_sim *sim, const wx_peripheral *self) {
    int64_t tick = (int64_t)wx_peripheral_state(sim, self)[TICK_PS], next = next_tick_ps(sim, self);
    if (!tick || next > 0)
        return;
    int64_t ticks = -next / tick + 1;
    wx_avr_counter counter = counter_of(sim, self);
    wx_avr_count(&counter, (uint64_t)ticks, 0);
    settle(sim, self, counter, next + ticks * tick);
}

static void fire(wx_sim *sim, const wx_peripheral *self, uint64_t due_ps) {
    (void)due_ps;
    refresh(sim, self);
}

static void sense(wx_sim *sim, const wx_peripheral *self) {
    bool runs = on_crystal(sim, self)
                    ? wx_avr_clock_runs(sim, WX_AVR_CRYSTAL_CLOCK)
                    : wx_avr_clock_runs(sim, WX_AVR_IO_CLOCK) &&
                          !(wx_register_get(sim, self, PRR) & wx_avr_bit(self, POWER_BIT));
    if (!runs)
        refresh(sim, self);
    wx_avr_alarms_run(sim, self, runs);
}

static void note_unmodelled(wx_sim *sim, const wx_peripheral *self) {
    bool has_b = wx_has_register(self, TCCRB);
    if (wx_register_get(sim, self, TCCRA) & (has_b ? 0xfc : 0x30)) /* a waveform on a pin */
        wx_register_unmodelled(sim, self, TCCRA);
    if (on_pin(sim, self))
        wx_register_unmodelled(sim, self, has_b ? TCCRB : TCCRA);
    if (wx_register_get(sim, self, GTCCR) & TSM)
        wx_register_unmodelled(sim, self, GTCCR);
    if (wx_register_get(sim, self, ASSR) & EXCLK)
        wx_register_unmodelled(sim, self, ASSR);
    if (gather(sim, self, TIMSK) >> WX_AVR_CAPTURE &&
        mode_of(sim, self).top_source != WX_AVR_TOP_CAPTURE) {
        wx_register_unmodelled(sim, self, ICR);
        wx_register_unmodelled(sim, self, ICR + 1);
    }
}

static void update(wx_sim *sim, const wx_peripheral *self, uint32_t reg) {
    uint64_t *state = wx_peripheral_state(sim, self), tick = tick_ps(sim, self);
    int64_t next = next_tick_ps(sim, self);
    bool restarts =
        reg == GTCCR && wx_register_get(sim, self, GTCCR) & wx_avr_bit(self, PRESCALER_RESET_BIT);
    if (tick != state[TICK_PS] || restarts)
        next = (int64_t)tick;
    state[TICK_PS] = tick;
    settle(sim, self, counter_of(sim, self), next);
    sense(sim, self);
    note_unmodelled(sim, self);
}

/* The bits that only strobe, or that say that a store is under way, read as 0. */
static uint32_t stored_bits(const wx_peripheral *self, uint32_t reg) {
    if (reg == ASSR)
        return ~(wx_avr_bit(self, ASYNCHRONOUS_BIT) - 1);
    if (reg == TCCRA && !wx_has_register(self, TCCRB))
        return 0x7f;
    if (reg == TCCRB)
        return is_wide(self) ? 0xdf : 0x0f;
    return reg == TCCRC ? 0 : 0xff;
}

static bool admit(wx_sim *sim, const wx_peripheral *self, wx_register_store store) {
    uint64_t *state = wx_peripheral_state(sim, self);
    uint32_t reg = store.reg;
    if (reg == TIFR || reg == TIFR_C) {
        for (uint32_t flag = 0; flag < WX_AVR_TIMER_FLAGS; flag++)
            if (register_of(flag) == reg)
                wx_avr_set_bits(sim, self, reg, wx_avr_bit(self, flag) & wx_avr_ones(sim, store),
                                0);
    } else if (reg == GTCCR) {
        /* Timers share its two strobes, so each sees them before they are cleared. */
        wx_register_set(sim, self, GTCCR, store.value);
        update(sim, self, GTCCR);
        wx_avr_set_bits(sim, self, GTCCR, 0x03, 0);
        return false;
    } else if (reg < TCCRA && reg % 2) {
        state[TEMP] = store.value;
        return false;
    } else if (reg < TCCRA) {
        if (reg == ICR && mode_of(sim, self).top_source != WX_AVR_TOP_CAPTURE)
            return false;
        wx_register_set(sim, self, reg + 1, (uint32_t)state[TEMP]);
        state[COURSE] |= reg == TCNT ? BLOCKED : 0;
        return true;
    } else if (store.value & ~stored_bits(self, reg)) {
        wx_register_set(sim, self, reg, store.value & stored_bits(self, reg));
    } else {
        return true;
    }
    update(sim, self, reg);
    return false;
}

/* An edge on the capture pin sets its flag in any set-up, that of a reset included. */
static bool may_test_capture_flag(const wx_sim *sim, const wx_peripheral *self) {
    enum { ICNC = 0x80, ICES = 0x40 };
    uint32_t bits = wx_avr_tested_bits(sim);
    if (bits == WX_AVR_UNKNOWN_BITS) /* the register may hold other timers' flags too */
        return wx_register_get(sim, self, TCCRB) & (ICNC | ICES | CLOCK_SELECT);
    return bits & wx_avr_bit(self, WX_AVR_CAPTURE);
}

static void was_read(wx_sim *sim, const wx_peripheral *self, uint32_t reg) {
    uint64_t *state = wx_peripheral_state(sim, self);
    if (reg < OCR && reg % 2)
        wx_avr_substitute(sim, (uint8_t)state[TEMP]);
    else if (reg < OCR)
        state[TEMP] = wx_register_get(sim, self, reg + 1);
    bool captures = (reg == ICR || reg == TIFR) && is_wide(self) &&
                    mode_of(sim, self).top_source != WX_AVR_TOP_CAPTURE;
    if ((on_pin(sim, self) && (reg < ICR || reg == TIFR)) ||
        (captures && (reg == ICR || may_test_capture_flag(sim, self))))
        wx_register_awaits_world(sim, self, reg);
    if (captures && reg == ICR)
        wx_register_unmodelled(sim, self, ICR);
}

static void acknowledge(wx_sim *sim, const wx_peripheral *self, uint32_t vector) {
    for (uint32_t flag = 0; flag < WX_AVR_TIMER_FLAGS; flag++) {
        if (vector == self->wiring.vectors[flag]) {
            refresh(sim, self);
            wx_avr_set_bits(sim, self, register_of(flag), wx_avr_bit(self, flag), 0);
            settle(sim, self, counter_of(sim, self), next_tick_ps(sim, self));
        }
    }
}

static bool can_end_idle(const wx_sim *sim, const wx_peripheral *self) {
    return wx_avr_interrupts_enabled(sim) &&
           sim->identity.peripherals[self->index][TICKS_TO_ALARM] < FARTHEST_ALARM;
}

static uint32_t awaits_world(const wx_sim *sim, const wx_peripheral *self) {
    uint8_t enabled = gather(sim, self, TIMSK);
    bool waits = enabled >> WX_AVR_CAPTURE || (enabled && on_pin(sim, self));
    return waits && wx_avr_clock_runs(sim, WX_AVR_IO_CLOCK) ? TIMSK : WX_SIM_ABSENT;
}

static void reset(wx_sim *sim, const wx_peripheral *self, uint8_t source) {
    (void)source;
    wx_avr_clear_state(sim, self);
}

#define BYTE(key) WX_OPTIONAL_REGISTER(key, 1)

const wx_model *wx_avr_timer(void) {
    static const wx_model model = {
        .keys = {.name = "avr-timer",
                 .registers = {WX_REGISTER("count", 1),
                               BYTE("count_high"),
                               BYTE("capture"),
                               BYTE("capture_high"),
                               WX_REGISTER("compare_a", 1),
                               BYTE("compare_a_high"),
                               BYTE("compare_b"),
                               BYTE("compare_b_high"),
                               BYTE("compare_c"),
                               BYTE("compare_c_high"),
                               WX_REGISTER("control_a", 1),
                               BYTE("control_b"),
                               BYTE("control_c"),
                               WX_SHARED_REGISTER("flags", 1),
                               WX_SHARED_REGISTER("enables", 1),
                               WX_AVR_OPTIONAL_SHARED("flags_c"),
                               WX_AVR_OPTIONAL_SHARED("enables_c"),
                               BYTE("asynchronous"),
                               WX_SHARED_REGISTER("GTCCR", 1),
                               WX_AVR_OPTIONAL_SHARED("PRR")},
                 .vectors = {WX_KEY("COMPA"), WX_OPTIONAL_KEY("COMPB"), WX_OPTIONAL_KEY("COMPC"),
                             WX_KEY("OVF"), WX_OPTIONAL_KEY("CAPT")},
                 .rates = {WX_OPTIONAL_KEY("crystal_hz")},
                 .numbers = {WX_KEY("compare_a_bit"), WX_OPTIONAL_KEY("compare_b_bit"),
                             WX_OPTIONAL_KEY("compare_c_bit"), WX_KEY("overflow_bit"),
                             WX_OPTIONAL_KEY("capture_bit"), WX_OPTIONAL_KEY("asynchronous_bit"),
                             WX_KEY("prescaler_reset_bit"), WX_OPTIONAL_KEY("power_bit")}},
        .reset = reset,
        .admit = admit,
        .update = update,
        .refresh = refresh,
        .was_read = was_read,
        .acknowledge = acknowledge,
        .sense = sense,
        .fire = fire,
        .can_end_idle = can_end_idle,
        .awaits_world = awaits_world,
    };
    return &model;
}
