/* A module is bytecode together with what it listens to. docs/probe.md gives its format. */
#ifndef WX_MODULE_H
#define WX_MODULE_H

#include "probe.h"

typedef struct {
    uint32_t offset, size; /* in the module's code */
    uint16_t parameters, captures;
    uint16_t depth; /* of its frame, found by the verifier */
    bool has_rest;
} wx_function;

/* Sources are dealt into groups, so that one AND passes over most handlers that are not due. */
enum { WX_GROUPS = 30, WX_ALL_GROUPS = (1 << WX_GROUPS) - 1 };

typedef struct {
    wx_range place;
    uint32_t copy, joins; /* offsets in the module */
    uint8_t kind, flags, group;
    uint8_t loops; /* arrivals at a BEFORE site that are not to count */
    bool fired, aimed, faulted;
} wx_source;

/* Handlers subscribe to a rule, and run when any of its sources fires. Lower ranks run first. */
typedef struct wx_rule {
    uint32_t hits;
    uint32_t unfired; /* handlers, if it has several */
    uint16_t first_link, link_count;
    uint8_t rank, flags;
    bool has_handler;
    bool blocked, retried; /* by a torn scalar; now that one is whole again */
} wx_rule;

/* An instruction at which the device must stop. Sites are sorted by address. */
typedef struct {
    uint32_t address;
    uint32_t operand; /* an access's offset from `base`, or where a jump goes */
    uint16_t source;
    uint16_t skipped; /* bit N: it does not count if the top four bits of `status` are N */
    uint8_t kind, placement, status;
    /* Of an access's address. A return or a tail jump has its frame at SP plus `size`, and its
     * return address in the register `base`, or with none in the frame. */
    uint8_t base, index, shift, size, ignored_bits;
    bool wraps, patched;
    uint8_t original[WX_MAX_PATCH];
} wx_site;

typedef struct {
    wx_range range;
    uint8_t kinds;
} wx_watchpoint;

typedef struct {
    uint32_t offset, count;
} wx_table;

typedef struct wx_module {
    uint32_t slot, size;
    uint32_t first_global, global_end; /* those that it owns */
    uint32_t address_mask;
    bool stepping;
    wx_table functions, sources, rules, links, sites, watchpoints, code;
    wx_table watches; /* the part of `sources` from the first watch to the last */
} wx_module;

#define WX_TABLE(type, module, table) ((type *)((uint8_t *)(module) + (module)->table.offset))

#define WX_EACH(type, item, module, table)                                                         \
    for (type *item = WX_TABLE(type, module, table), *item##_end = item + (module)->table.count;   \
         item < item##_end; item++)

/* Modules lie next to each other, in the order that they were loaded. */
#define WX_EACH_MODULE(module, probe)                                                              \
    for (wx_module *module = (wx_module *)((probe)->arena + (probe)->state.heap.stack_size);       \
         (uint8_t *)module < (probe)->arena + (probe)->state.heap.modules_end;                     \
         module = (wx_module *)((uint8_t *)module + module->size))

#define WX_EACH_SOURCE(source, module, probe)                                                      \
    WX_EACH_MODULE(module, probe) WX_EACH(wx_source, source, module, sources)

#define WX_EACH_WATCH(source, module, probe)                                                       \
    WX_EACH_MODULE(module, probe) WX_EACH(wx_source, source, module, watches)

/* NULL for a slot that is free. */
WX_INLINE wx_module *wx_module_in(const wx_probe *probe, uint64_t slot) {
    uint32_t offset = slot < WX_MAX_MODULES ? probe->state.modules[slot] : 0;
    return offset ? (wx_module *)(probe->arena + offset) : NULL;
}

static inline wx_source *wx_linked_source(wx_module *module, const wx_rule *rule, uint32_t link) {
    return WX_TABLE(wx_source, module, sources) +
           WX_TABLE(uint16_t, module, links)[rule->first_link + link];
}

/* Closures and subscriptions name a function or rule by its module's slot and its number. */
enum { WX_SLOT_SHIFT = 16, WX_MAX_ENTRIES = 0xffff };

static inline wx_value wx_entry(const wx_module *module, uint32_t number) {
    return wx_small((int32_t)(module->slot << WX_SLOT_SHIFT | number));
}

static inline uint32_t wx_entry_slot(wx_value entry) {
    return (uint32_t)wx_small_value(entry) >> WX_SLOT_SHIFT;
}

static inline uint32_t wx_entry_number(wx_value entry) {
    return (uint32_t)wx_small_value(entry) & WX_MAX_ENTRIES;
}

/* The bytes that the image takes once unpacked, or 0 if it is malformed. With a module, which must
 * be zeroed, it also unpacks the image there. */
uint32_t wx_unpack_module(const wx_capabilities *, const uint8_t *image, uint32_t size,
                          wx_module *);
/* Proves that the module's code cannot touch memory that is not its own. */
wx_refusal wx_verify(wx_module *, uint8_t *scratch, uint32_t scratch_size);

/* Arms the target afresh, for all modules and the schedule. False: too few comparators. */
bool wx_arm_all(wx_probe *);
/* Loads the uploaded image, arms it and runs its first function. */
wx_refusal wx_load_module(wx_probe *, uint64_t slot);
void wx_unload_module(wx_probe *, wx_module *);

#endif
