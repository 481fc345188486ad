#include "commands.h"

#include "fingerprint.h"
#include "hang.h"
#include "heap.h"
#include "link.h"
#include "module.h"
#include "number.h"
#include "patch.h"
#include "radio.h"
#include "report.h"
#include "schedule.h"
#include "stepper.h"
#include "varint.h"

enum { MOST_REGISTERS = 64 };

/* A command that succeeds has sent its reply. */
#define OBEY(name)                                                                                 \
    static wx_refusal obey_##name(wx_probe *probe, const wx_##name##_message *command,             \
                                  const uint8_t *tail __attribute__((unused)),                     \
                                  uint32_t tail_size __attribute__((unused)))

static wx_refusal done(wx_probe *probe, uint64_t sequence, const uint8_t *tail, uint32_t size) {
    if (probe->target->failure)
        return WX_REFUSAL_FAILURE;
    WX_BEGIN(probe, done, sequence);
    wx_link_bytes(probe, tail, size);
    wx_link_end(probe);
    return WX_REFUSAL_NONE;
}

void wx_refuse(wx_probe *probe, uint64_t sequence, wx_refusal refusal) {
    wx_failure failure = sequence ? probe->target->failure : WX_FAILURE_NONE;
    WX_BEGIN(probe, refused, sequence, failure ? WX_REFUSAL_FAILURE : refusal, failure);
    wx_link_end(probe);
}

static bool is_range(uint64_t address, uint64_t size) {
    return address <= UINT32_MAX && size <= UINT32_MAX - address;
}

static wx_refusal tell_about(wx_probe *probe, uint64_t sequence) {
    const wx_capabilities *can = &probe->target->capabilities;
    WX_BEGIN(probe, about, sequence, WX_PROTOCOL_VERSION, probe->state.heap.arena_size,
             can->comparators, can->watch_comparators, can->watch_cost, can->sees_dma,
             can->armed_before_boot, can->patch_size > 0, can->halt_latency, can->cycle_counter,
             can->is_real, can->watch_span);
    wx_link_end(probe);
    return WX_REFUSAL_NONE;
}

OBEY(hello) {
    probe->link.events_sent = 0;
    return tell_about(probe, command->sequence);
}

OBEY(attach) {
    wx_target *target = probe->target;
    if (!target->attach || command->wire > WX_WIRE_NONE || !command->clock_hz ||
        command->clock_hz > UINT32_MAX)
        return WX_REFUSAL_BAD_COMMAND;
    wx_probe_forget(probe);
    target->attach(target, &(wx_attachment){(wx_wire)command->wire, (uint32_t)command->clock_hz});
    return target->failure ? WX_REFUSAL_FAILURE : tell_about(probe, command->sequence);
}

OBEY(release) {
    probe->state.run.running = probe->link.absence.stands_at_violation = false;
    wx_lift_patches(probe, WX_EVERYWHERE);
    if (probe->target->release)
        probe->target->release(probe->target);
    WX_BEGIN(probe, done, command->sequence);
    wx_link_end(probe);
    return WX_REFUSAL_NONE;
}

OBEY(measure) {
    wx_readings readings = {0};
    if (!probe->measure)
        return WX_REFUSAL_UNKNOWN;
    probe->measure(&readings, command->then_clear);
    WX_BEGIN(probe, measured, command->sequence, readings.has_supply, readings.millivolts,
             readings.clock_hz, readings.clock_source);
    for (const wx_pulses *pin = readings.pins; pin < readings.pins + WX_PROFILING_PINS; pin++) {
        const uint64_t fields[] = {pin->count, pin->least, pin->most, pin->total, pin->overruns};
        for (uint32_t i = 0; i < sizeof fields / sizeof *fields; i++)
            wx_link_varint(probe, fields[i]);
    }
    wx_link_end(probe);
    return WX_REFUSAL_NONE;
}

OBEY(configure) {
    if (!command->step_budget || command->step_budget > INT64_MAX / 2)
        return WX_REFUSAL_BAD_COMMAND;
    probe->state.random = wx_mix(command->seed, 0);
    probe->state.step_budget = command->step_budget;
    probe->state.schedule.streamed = command->stream_faults;
    probe->state.schedule.owns_failures = command->owns_failures;
    return done(probe, command->sequence, NULL, 0);
}

OBEY(read) {
    uint8_t bytes[WX_MAX_TAIL];
    if (command->size > sizeof bytes)
        return WX_REFUSAL_BAD_COMMAND;
    if (!is_range(command->address, command->size) ||
        !wx_read_device(probe, (uint32_t)command->address, bytes, (uint32_t)command->size))
        return WX_REFUSAL_UNMAPPED;
    return done(probe, command->sequence, bytes, (uint32_t)command->size);
}

/* Before the first boot this is flashing. Later it is one more thing done from outside. */
OBEY(write) {
    uint32_t address = (uint32_t)command->address;
    bool written = is_range(command->address, tail_size) &&
                   (probe->state.run.boots ? wx_inject_bytes(probe, address, tail, tail_size)
                                           : wx_write_device(probe, address, tail, tail_size));
    return written ? done(probe, command->sequence, NULL, 0) : WX_REFUSAL_UNMAPPED;
}

OBEY(registers) {
    /* A device can fail at any read, and the reply cannot be taken back once it has begun. */
    wx_target *target = probe->target;
    uint32_t values[MOST_REGISTERS], count = target->capabilities.register_count;
    if (count > MOST_REGISTERS)
        return WX_REFUSAL_NO_ROOM;
    for (uint32_t i = 0; i < count; i++)
        values[i] = target->get_register(target, i);
    if (target->failure)
        return WX_REFUSAL_FAILURE;
    WX_BEGIN(probe, done, command->sequence);
    for (uint32_t i = 0; i < count; i++)
        wx_link_varint(probe, values[i]);
    wx_link_end(probe);
    return WX_REFUSAL_NONE;
}

OBEY(last_write) {
    wx_target *target = probe->target;
    wx_write_record record;
    if (!WX_IF_SIMULATED(target->last_write) || !is_range(command->address, command->size) ||
        !target->last_write(target, (uint32_t)command->address, (uint32_t)command->size, &record))
        return WX_REFUSAL_UNKNOWN;
    WX_BEGIN(probe, written, command->sequence, record.cycle, record.boot, record.pc,
             record.by_probe);
    wx_link_end(probe);
    return WX_REFUSAL_NONE;
}

OBEY(upload) {
    wx_value *upload = &probe->state.heap.roots[WX_ROOT_UPLOAD];
    if (command->offset == 0) {
        *upload = WX_NIL;
        wx_value image = command->total < WX_MAX_ARENA
                             ? wx_allocate(probe, WX_OBJECT_BYTES, (uint32_t)command->total)
                             : WX_ABORT;
        if (image == WX_ABORT)
            return WX_REFUSAL_NO_ROOM;
        *upload = image;
    }
    if (!wx_is(probe, *upload, WX_OBJECT_BYTES) ||
        wx_length(wx_at(probe, *upload)) != command->total || command->offset > command->total ||
        tail_size > command->total - command->offset)
        return WX_REFUSAL_BAD_COMMAND;
    __builtin_memcpy(wx_bytes(wx_at(probe, *upload)) + command->offset, tail, tail_size);
    return done(probe, command->sequence, NULL, 0);
}

OBEY(load) {
    wx_refusal refusal = wx_load_module(probe, command->slot);
    return refusal ? refusal : done(probe, command->sequence, NULL, 0);
}

OBEY(unload) {
    wx_module *module = wx_module_in(probe, command->slot);
    if (!module)
        return WX_REFUSAL_UNKNOWN;
    wx_unload_module(probe, module);
    return done(probe, command->sequence, NULL, 0);
}

OBEY(run) {
    if (command->hangs > WX_HANGS_DESPITE_SCRIPT)
        return WX_REFUSAL_BAD_COMMAND;
    wx_absence *absence = &probe->link.absence;
    if (absence->runs_ahead) {
        absence->runs_ahead--;
        return done(probe, command->sequence, NULL, 0);
    }
    absence->goes_on = command->goes_on;
    absence->stands_at_violation = false;
    probe->state.run.running = true;
    probe->state.run.cycle_limit = command->cycles;
    probe->state.hang.policy = (wx_hang_policy)command->hangs;
    if (command->search_now && WX_IF_SIMULATED(probe->target->fingerprint))
        wx_hang_search(probe,
                       command->cycles - wx_least(command->cycles, probe->state.run.clock.cycles));
    return done(probe, command->sequence, NULL, 0);
}

OBEY(halt) {
    probe->state.run.halt_requested |= probe->state.run.running;
    return done(probe, command->sequence, NULL, 0);
}

OBEY(schedule) {
    if (command->kind > WX_FAULT_DRAIN || command->size > sizeof command->mask ||
        !is_range(command->address, command->size) ||
        (command->boot | command->instants | command->pc | command->hits) > UINT32_MAX)
        return WX_REFUSAL_BAD_COMMAND;
    wx_fault fault = {.mask = command->mask,
                      .value = command->value,
                      .cycle = command->cycle,
                      .address = (uint32_t)command->address,
                      .boot = (uint32_t)command->boot,
                      .kind = (uint8_t)command->kind,
                      .size = (uint8_t)command->size,
                      .pc = (uint32_t)command->pc,
                      .instants = (uint32_t)command->instants,
                      .hits = (uint32_t)command->hits,
                      .relative = command->relative || command->hits,
                      .announced = command->announced,
                      .then_halt = command->then_halt};
    return wx_schedule_fault(probe, fault) ? done(probe, command->sequence, NULL, 0)
                                           : WX_REFUSAL_NO_ROOM;
}

OBEY(fingerprint) {
    if (!WX_IF_SIMULATED(probe->target->fingerprint))
        return WX_REFUSAL_UNKNOWN;
    WX_BEGIN(probe, done, command->sequence);
    wx_lift_patches(probe, WX_EVERYWHERE);
    wx_link_varint(probe, probe->target->fingerprint(probe->target));
    wx_place_patches(probe, WX_EVERYWHERE);
    wx_link_varint(probe, wx_fingerprint(probe));
    wx_link_end(probe);
    return WX_REFUSAL_NONE;
}

OBEY(tally) {
    if (!command->only_faults)
        wx_report_tallies(probe);
    wx_report_recent_faults(probe);
    WX_BEGIN(probe, tallied, command->sequence, probe->link.events_sent);
    wx_link_end(probe);
    return WX_REFUSAL_NONE;
}

static wx_refusal tell_standing(wx_probe *probe, uint64_t sequence) {
    wx_target *target = probe->target;
    uint32_t pc = target->get_register(target, target->capabilities.pc_register);
    uint32_t sp = target->get_register(target, target->capabilities.sp_register);
    if (target->failure)
        return WX_REFUSAL_FAILURE;
    WX_BEGIN(probe, done, sequence);
    wx_stepper_send_standing(probe, pc, sp);
    wx_link_end(probe);
    return WX_REFUSAL_NONE;
}

OBEY(debug) {
    if (!command->turn || command->turn > UINT16_MAX ||
        !wx_stepper_begin(probe, (uint16_t)command->turn))
        return WX_REFUSAL_BAD_COMMAND;
    WX_BEGIN(probe, done, command->sequence);
    wx_link_varint(probe, WX_MAX_USER_BREAKPOINTS);
    wx_link_varint(probe, WX_MAX_USER_WATCHPOINTS);
    wx_link_end(probe);
    return WX_REFUSAL_NONE;
}

OBEY(points) {
    if (!wx_stepper_is_on(probe))
        return WX_REFUSAL_BAD_COMMAND;
    wx_refusal refusal = wx_stepper_add_points(probe, command->replaces, tail, tail_size);
    return refusal ? refusal : tell_standing(probe, command->sequence);
}

OBEY(go) {
    if (!wx_stepper_is_on(probe) || command->boot > UINT32_MAX)
        return WX_REFUSAL_BAD_COMMAND;
    wx_stepper_aim(probe, (wx_stepper_goal){command->instructions, (uint32_t)command->boot,
                                            command->only_notes});
    wx_run_message run = {command->sequence, command->cycles, .hangs = command->hangs};
    return obey_run(probe, &run, NULL, 0);
}

OBEY(steer) {
    if (!wx_stepper_is_on(probe))
        return WX_REFUSAL_BAD_COMMAND;
    wx_refusal refusal = wx_stepper_steer(probe, command->steering);
    return refusal ? refusal : tell_standing(probe, command->sequence);
}

OBEY(set_register) {
    wx_fault fault = {.kind = WX_FAULT_SET_REGISTER,
                      .address = (uint32_t)command->number,
                      .value = command->value};
    if ((command->number | command->value) > UINT32_MAX)
        return WX_REFUSAL_BAD_COMMAND;
    if (!wx_inject(probe, fault))
        return WX_REFUSAL_UNKNOWN;
    if (WX_IF_SIMULATED(probe->state.schedule.stuck_register.mask))
        wx_hold_stuck_register(probe);
    return tell_standing(probe, command->sequence);
}

OBEY(join) {
    probe->radio.facts[WX_RADIO_NODE] = (uint16_t)command->node;
    return done(probe, command->sequence, NULL, 0);
}

OBEY(hear) {
    wx_radio_hear(probe, command, tail, tail_size);
    return done(probe, command->sequence, NULL, 0);
}

static bool read_fields(wx_reader *reader, void *fields, uint32_t size) {
    for (uint32_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
        uint64_t field = wx_read_varint(reader, UINT64_MAX);
        __builtin_memcpy((uint8_t *)fields + offset, &field, sizeof field);
    }
    return !reader->bad;
}

#define REPLY(...)
#define EVENT(...)

typedef union {
#define COMMAND(name, ...) wx_##name##_message name;
#include "messages.def"
#undef COMMAND
} any_command;

static const uint8_t command_sizes[] = {
#define COMMAND(name, ...) [WX_MESSAGE_##name] = sizeof(wx_##name##_message),
#include "messages.def"
#undef COMMAND
};

static wx_refusal obey(wx_probe *probe, uint32_t number, wx_reader *reader) {
    any_command command;
    if (number >= sizeof command_sizes || !read_fields(reader, &command, command_sizes[number]))
        return WX_REFUSAL_BAD_COMMAND;
    uint32_t tail_size = (uint32_t)(reader->end - reader->next);
    switch (number) {
#define COMMAND(name, ...)                                                                         \
    case WX_MESSAGE_##name:                                                                        \
        return obey_##name(probe, &command.name, reader->next, tail_size);
#include "messages.def"
    default:
        return WX_REFUSAL_BAD_COMMAND;
    }
}

void wx_obey(wx_probe *probe, const uint8_t *message, uint32_t size) {
    wx_reader reader = {message, message + size, false};
    uint32_t number = (uint32_t)wx_read_varint(&reader, UINT8_MAX);
    wx_reader ahead = reader;
    uint64_t sequence = wx_read_varint(&ahead, UINT64_MAX);
    wx_refusal refusal = obey(probe, number, &reader);
    if (refusal)
        wx_refuse(probe, sequence, refusal);
}
