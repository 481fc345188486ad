/* Reads the device, without disturbing it. */
#include "format.h"
#include "number.h"
#include "patch.h"
#include "report.h"
#include "tear.h"
#include "vm.h"
#include "watch.h"

static uint8_t rule_flags(const wx_probe *probe) {
    return probe->machine.rule ? probe->machine.rule->flags : 0;
}

/* Ends the handler: a pointer or an index of the firmware leads nowhere. */
static wx_value bad_value(wx_probe *probe, wx_value value) {
    wx_machine *machine = &probe->machine;
    if (!machine->rule)
        return wx_fail(probe, WX_PROBLEM_BAD_VALUE, value);
    if (machine->rule->flags & WX_RULE_AIMS)
        wx_linked_source(machine->rule_module, machine->rule, 0)->aimed = false;
    else
        wx_report(probe, WX_REPORT_BAD_VALUE, (wx_value[]){WX_FALSE, value}, 2);
    return WX_ABORT;
}

static wx_value from_bits(wx_probe *probe, wx_format format, uint64_t bits) {
    bits &= wx_low_bits(format.bits);
    if (format.kind == WX_FORMAT_BOOLEAN)
        return wx_boolean(bits);
    if (format.kind == WX_FORMAT_FLOAT) {
        union {
            uint32_t bits;
            float number;
        } narrow = {(uint32_t)bits};
        union {
            uint64_t bits;
            double number;
        } wide = {bits};
        return wx_make_float(probe, format.bits == 32 ? narrow.number : wide.number);
    }
    if (format.kind == WX_FORMAT_SIGNED && bits >> (format.bits - 1))
        return wx_make_from_bits(probe, bits | ~wx_low_bits(format.bits), true);
    return bits <= WX_SMALL_MAX ? wx_small((int32_t)bits) : wx_make_unsigned(probe, bits);
}

WX_COLD wx_value from_bytes(wx_probe *probe, wx_format format, const uint8_t *bytes) {
    uint64_t bits = bytes[0] >> format.first_bit;
    for (uint32_t i = 1; i < format.size; i++)
        bits |= (uint64_t)bytes[i] << (8 * i - format.first_bit);
    if (format.kind == WX_FORMAT_UNSIGNED && format.bits <= WX_SMALL_BITS)
        return wx_small((int32_t)(bits & wx_low_bits(format.bits)));
    return from_bits(probe, format, bits);
}

/* The size of an integer of 1, 2 or 4 whole bytes, and 0 for any other format. */
static inline uint32_t plain_size(wx_value format) {
    uint32_t code = wx_count_value(format) & ~(uint32_t)WX_FORMAT_SIGNED;
    return code == 16 << 6 || code == 8 << 6 || code == 32 << 6 ? code >> 9 : 0;
}

static inline wx_value from_plain(wx_probe *probe, wx_value format, const uint8_t *bytes) {
    bool is_signed = wx_count_value(format) & WX_FORMAT_SIGNED;
    uint32_t size = wx_count_value(format) >> 9;
    if (size == 1)
        return wx_small(is_signed ? (int8_t)bytes[0] : bytes[0]);
    uint32_t bits = bytes[0] | (uint32_t)bytes[1] << 8;
    if (size == 2)
        return wx_small(is_signed ? (int16_t)bits : (int32_t)bits);
    bits |= (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
    if (bits <= WX_SMALL_MAX)
        return wx_small((int32_t)bits);
    return from_bits(
        probe, (wx_format){is_signed ? WX_FORMAT_SIGNED : WX_FORMAT_UNSIGNED, 0, 32, 4}, bits);
}

/* False if the rule must wait for a torn scalar. */
static bool may_read(wx_probe *probe, wx_range range, bool is_scalar) {
    if (rule_flags(probe) & WX_RULE_WILD) {
        wx_follow(probe, range);
        if (is_scalar)
            wx_tears_note_scalar(probe, range);
    }
    if (!(rule_flags(probe) & WX_RULE_SETTLED) || !wx_is_torn(probe, range))
        return true;
    probe->machine.rule->blocked = true;
    return false;
}

wx_value wx_load_from(wx_probe *probe, wx_probe *owner, const wx_value *args) {
    wx_format format;
    uint32_t address = (uint32_t)wx_small_value(args[0]);
    if (!wx_unpack_format(args[1], &format))
        return wx_fail(probe, WX_PROBLEM_RANGE, args[1]);
    bool is_small = wx_is_small(args[0]) && wx_small_value(args[0]) >= 0;
    if (!(is_small || wx_address_value(probe, args[0], &address)) ||
        format.size > UINT32_MAX - address)
        return bad_value(probe, args[0]);
    const uint8_t *judged = NULL;
    if (rule_flags(probe) & (WX_RULE_WILD | WX_RULE_SETTLED)) {
        wx_range range = {address, format.size};
        /* Another node tells when its scalar is whole again. */
        if (WX_IF_SIMULATED(owner != probe)
                ? wx_is_torn(owner, range) && !(judged = wx_tears_last_judged(owner, range))
                : !may_read(probe, range, format.kind != WX_FORMAT_BYTES))
            return WX_ABORT;
    }
    if (format.kind != WX_FORMAT_BYTES) {
        uint8_t bytes[WX_LARGEST_FIELD];
        bool mapped = judged || wx_read_device(owner, address, bytes, format.size);
        return mapped ? from_bytes(probe, format, judged ? judged : bytes)
                      : bad_value(probe, args[0]);
    }
    wx_value bytes = wx_allocate(probe, WX_OBJECT_BYTES, format.size);
    if (bytes != WX_ABORT && judged)
        __builtin_memcpy(wx_bytes(wx_at(probe, bytes)), judged, format.size);
    if (bytes == WX_ABORT || judged ||
        wx_read_device(owner, address, wx_bytes(wx_at(probe, bytes)), format.size))
        return bytes;
    return bad_value(probe, args[0]);
}

/* (%load address format) */
WX_PRIMITIVE(load) {
    uint32_t size = plain_size(args[1]), address = wx_count_value(args[0]);
    if (!WX_IF_SIMULATED(size) || !wx_is_small(args[0]) || address > WX_SMALL_MAX ||
        rule_flags(probe) & WX_RULE_WILD || probe->state.watches.tear_count)
        return wx_load_from(probe, probe, args);
    uint8_t bytes[sizeof(uint32_t)];
    return wx_read_device(probe, address, bytes, size) ? from_plain(probe, args[1], bytes)
                                                       : bad_value(probe, args[0]);
}

/* (%load-old source offset format): from a watch's copy. */
WX_PRIMITIVE(load_old) {
    wx_module *module = probe->machine.module;
    uint32_t number = wx_count_value(args[0]), offset = wx_count_value(args[1]);
    wx_format format = {.size = plain_size(args[2])};
    bool is_plain = WX_IF_SIMULATED(format.size);
    if (number >= module->sources.count || !(is_plain || wx_unpack_format(args[2], &format)))
        return wx_fail(probe, WX_PROBLEM_RANGE, args[0]);
    const wx_source *source = WX_TABLE(wx_source, module, sources) + number;
    if (!(source->flags & WX_WATCH_COPY) || offset + format.size > source->place.size)
        return wx_fail(probe, WX_PROBLEM_RANGE, args[1]);
    const uint8_t *copy = (const uint8_t *)module + source->copy + offset;
    if (is_plain)
        return from_plain(probe, args[2], copy);
    if (format.kind != WX_FORMAT_BYTES)
        return from_bytes(probe, format, copy);
    wx_value bytes = wx_allocate(probe, WX_OBJECT_BYTES, format.size);
    if (bytes != WX_ABORT)
        __builtin_memcpy(wx_bytes(wx_at(probe, bytes)), copy, format.size);
    return bytes;
}

/* (%convert bits format): for a value that is in registers. */
WX_PRIMITIVE(convert) {
    wx_format format;
    uint64_t bits = wx_integer_bits(wx_integer_value(probe, args[0]));
    if (!wx_unpack_format(args[1], &format) || format.size > sizeof bits)
        return wx_fail(probe, WX_PROBLEM_RANGE, args[1]);
    if (format.kind != WX_FORMAT_BYTES)
        return from_bits(probe, format, bits >> format.first_bit);
    wx_value bytes = wx_allocate(probe, WX_OBJECT_BYTES, format.size);
    for (uint32_t i = 0; bytes != WX_ABORT && i < format.size; i++)
        wx_bytes(wx_at(probe, bytes))[i] = (uint8_t)(bits >> 8 * i);
    return bytes;
}

/* (%follow pointer offset size): the address that they give, if there is memory there. */
WX_PRIMITIVE(follow) {
    wx_integer offset = wx_integer_value(probe, args[1]);
    uint32_t pointer, size = wx_count_value(args[2]);
    uint8_t byte;
    if (!wx_address_value(probe, args[0], &pointer) || !pointer || offset.magnitude > UINT32_MAX)
        return bad_value(probe, args[0]);
    uint64_t first = pointer + wx_integer_bits(offset), last = first + size - (size > 0);
    if (first > UINT32_MAX || last > UINT32_MAX ||
        !wx_read_device(probe, (uint32_t)first, &byte, 1) ||
        !wx_read_device(probe, (uint32_t)last, &byte, 1))
        return bad_value(probe, args[0]);
    return wx_make_unsigned(probe, first);
}

/* (%index index count): the index, if it is in bounds. */
WX_PRIMITIVE(index) {
    bool fits = wx_is_small(args[0]) && wx_count_value(args[0]) < wx_count_value(args[1]);
    return fits ? args[0] : bad_value(probe, args[0]);
}

WX_PRIMITIVE(get_register) {
    if (wx_count_value(args[0]) >= probe->target->capabilities.register_count)
        return wx_fail(probe, WX_PROBLEM_RANGE, args[0]);
    return wx_make_unsigned(probe,
                            probe->target->get_register(probe->target, wx_count_value(args[0])));
}

WX_PRIMITIVE(cycles) {
    probe->state.hang.clock_was_read = true;
    probe->state.hang.script_has_counted = true;
    return wx_make_unsigned(probe, probe->state.run.clock.cycles);
}

WX_PRIMITIVE(boots) {
    probe->state.hang.script_has_counted |= probe->state.run.boots > 0;
    return wx_make_unsigned(probe, probe->state.run.boots);
}

WX_PRIMITIVE(microvolts) {
    wx_target *target = probe->target;
    wx_readings readings = {0};
    if (WX_IF_SIMULATED(target->microvolts))
        return wx_make_unsigned(probe, target->microvolts(target));
    if (probe->measure)
        probe->measure(&readings, false);
    return readings.has_supply ? wx_small((int32_t)readings.millivolts * 1000)
                               : wx_fail(probe, WX_PROBLEM_NO_VOLTMETER, WX_FALSE);
}

WX_PRIMITIVE(boot_cause) {
    return wx_small(probe->state.run.boot_cause);
}
