#include "vm.h"

#include "heap.h"
#include "module.h"
#include "number.h"
#include "primitives.h"
#include "report.h"
#include "shortcuts.h"
#include "varint.h"

enum { CODE_PER_STEP = 256 }; /* bytes; a long function costs more than one step */

/* Values grow up from the start of the stack, and callers down from its end. */
typedef struct {
    uint32_t module, next, frame; /* offsets in the arena */
} caller;

typedef struct {
    const uint8_t *next;
    wx_value *frame;
    caller *callers;
} position;

__attribute__((noinline)) wx_value wx_fail(wx_probe *probe, wx_problem_kind problem,
                                           wx_value culprit) {
    probe->machine.failed = true;
    probe->machine.problem = problem;
    probe->machine.culprit = culprit;
    return WX_ABORT;
}

wx_value wx_fail_type(wx_probe *probe, char expected, wx_value culprit) {
    probe->machine.expected = expected;
    return wx_fail(probe, WX_PROBLEM_TYPE, culprit);
}

static bool refuse(wx_probe *probe, wx_problem_kind problem, wx_value culprit) {
    wx_fail(probe, problem, culprit);
    return false;
}

static wx_code_position position_of(wx_module *module, const uint8_t *instruction) {
    return (wx_code_position){module->slot,
                              (uint32_t)(instruction - WX_TABLE(uint8_t, module, code))};
}

wx_code_position wx_current_position(const wx_probe *probe) {
    return position_of(probe->machine.module, probe->machine.instruction);
}

static caller *stack_end(const wx_probe *probe) {
    return (caller *)(probe->arena + probe->state.heap.stack_size);
}

static uint32_t offset_of(const wx_probe *probe, const void *pointer) {
    return (uint32_t)((const uint8_t *)pointer - probe->arena);
}

static bool has_room(const wx_value *top, const position *at, uint32_t values) {
    /* One more caller always fits, so that a call can push it without looking. */
    return (const uint8_t *)at->callers - (const uint8_t *)top >=
           (ptrdiff_t)(values * sizeof *top + sizeof(caller));
}

static inline wx_value apply_primitive(wx_probe *probe, uint32_t number, const wx_value *args,
                                       uint32_t count) {
    probe->machine.primitive = number;
    wx_value result = wx_apply_primitive(probe, number, args, count);
    if (probe->machine.steps_left < 0 && result != WX_ABORT)
        return wx_fail(probe, WX_PROBLEM_RUNAWAY, WX_FALSE);
    return result;
}

/* Turns the frame `apply f a ... list` into `f a ...` and the list's elements. */
static bool spread(wx_probe *probe, const position *at) {
    wx_machine *machine = &probe->machine;
    wx_value whole = *--machine->top, list = whole;
    machine->top--;
    __builtin_memmove(at->frame, at->frame + 1, (size_t)(machine->top - at->frame) * sizeof list);
    for (; wx_is(probe, list, WX_OBJECT_PAIR); list = wx_cdr(probe, list)) {
        if (!has_room(machine->top, at, 1))
            return refuse(probe, WX_PROBLEM_STACK, WX_FALSE);
        *machine->top++ = wx_car(probe, list);
        machine->steps_left--;
    }
    machine->primitive = WX_PRIMITIVE_apply;
    return list == WX_NIL || wx_fail_type(probe, 'l', whole) != WX_ABORT;
}

WX_HOT bool enter_closure(wx_probe *probe, position *at, uint32_t count) {
    wx_machine *machine = &probe->machine;
    wx_value entry = wx_at(probe, at->frame[0])->slot[0];
    wx_module *module = wx_module_in(probe, wx_entry_slot(entry));
    if (!module)
        return refuse(probe, WX_PROBLEM_UNLOADED, WX_FALSE);
    const wx_function *function = WX_TABLE(wx_function, module, functions) + wx_entry_number(entry);
    if (count < function->parameters || (count > function->parameters && !function->has_rest))
        return refuse(probe, WX_PROBLEM_ARGUMENT_COUNT, wx_small((int32_t)count));
    if (!has_room(at->frame, at, function->depth))
        return refuse(probe, WX_PROBLEM_STACK, WX_FALSE);
    if (function->has_rest) {
        wx_value *rest = at->frame + 1 + function->parameters;
        if ((*rest = wx_list(probe, rest, count - function->parameters)) == WX_ABORT)
            return false;
        machine->top = rest + 1;
    }
    machine->steps_left -= function->size / CODE_PER_STEP;
    machine->module = module;
    at->next = WX_TABLE(uint8_t, module, code) + function->offset;
    return true;
}

/* Starts the call that the frame holds. A primitive's result comes back through `just_return`. */
static bool enter(wx_probe *probe, position *at) {
    static const uint8_t just_return[] = {WX_OP_RETURN};
    wx_machine *machine = &probe->machine;
    for (;;) {
        wx_value callee = at->frame[0];
        uint32_t count = (uint32_t)(machine->top - at->frame) - 1, number = callee >> WX_TAG_BITS;
        if (--machine->steps_left < 0)
            return refuse(probe, WX_PROBLEM_RUNAWAY, WX_FALSE);
        if (wx_is(probe, callee, WX_OBJECT_CLOSURE))
            return enter_closure(probe, at, count);
        if (!wx_has_tag(callee, WX_TAG_PRIMITIVE))
            return refuse(probe, WX_PROBLEM_NOT_A_PROCEDURE, callee);
        if (!wx_primitive_takes(number, count))
            return refuse(probe, WX_PROBLEM_ARGUMENT_COUNT, wx_small((int32_t)count));
        if (number != WX_PRIMITIVE_apply) {
            wx_value result = apply_primitive(probe, number, at->frame + 1, count);
            at->frame[0] = result;
            machine->top = at->frame + 1;
            at->next = just_return;
            return result != WX_ABORT;
        }
        if (!spread(probe, at))
            return false;
    }
}

/* An object whose slots from `first` on are the `count` values below `top`. */
static wx_value wrap(wx_probe *probe, wx_object_type type, uint32_t first, wx_value *top,
                     uint32_t count) {
    probe->machine.top = top;
    wx_value object = wx_allocate(probe, type, first + count);
    for (uint32_t i = 0; i < count && object != WX_ABORT; i++)
        wx_at(probe, object)->slot[first + i] = (top - count)[i];
    return object;
}

static wx_value *global(const wx_probe *probe, uint32_t number) {
    wx_object *globals = wx_at(probe, probe->state.heap.roots[WX_ROOT_GLOBALS]);
    return &globals->slot[probe->machine.module->first_global + number];
}

static wx_value defined(wx_probe *probe, wx_value value) {
    return value == WX_UNDEFINED ? wx_fail(probe, WX_PROBLEM_UNDEFINED, WX_FALSE) : value;
}

/* Returns when the outermost function does, or when the handler aborts. */
static void interpret(wx_probe *probe, position *at) {
    wx_machine *machine = &probe->machine;
    const uint8_t *next = at->next;
    wx_value *top = machine->top; /* which is brought up to date for what may allocate */
    for (;;) {
        wx_value result;
        uint32_t n;
        while (*next == WX_OP_CONSTANT) { /* by far the commonest */
            next++;
            *top++ = wx_checked_varint(&next);
        }
        machine->instruction = next;
        wx_opcode opcode = *next++;
        switch (opcode) {
        case WX_OP_NUMBER: {
            n = wx_checked_varint(&next);
            uint64_t low = wx_checked_varint(&next), high = wx_checked_varint(&next);
            machine->top = top;
            result = wx_make_wide(probe, n, high << 32 | low);
            break;
        }
        case WX_OP_BYTES:
            n = wx_checked_varint(&next);
            machine->top = top;
            result = wx_allocate(probe, WX_OBJECT_BYTES, n);
            if (result != WX_ABORT)
                __builtin_memcpy(wx_bytes(wx_at(probe, result)), next, n);
            next += n;
            break;
        case WX_OP_LOCAL:
            result = at->frame[wx_checked_varint(&next)];
            break;
        case WX_OP_FREE:
            result = wx_at(probe, at->frame[0])->slot[1 + wx_checked_varint(&next)];
            break;
        case WX_OP_GLOBAL:
            result = defined(probe, *global(probe, wx_checked_varint(&next)));
            break;
        case WX_OP_SET_GLOBAL:
            *global(probe, wx_checked_varint(&next)) = *--top;
            continue;
        case WX_OP_BOX:
            result = wrap(probe, WX_OBJECT_BOX, 0, top, 1);
            top--;
            break;
        case WX_OP_UNBOX:
        case WX_OP_SET_BOX:
            result = *--top;
            if (!wx_is(probe, result, WX_OBJECT_BOX)) {
                result = wx_fail_type(probe, 'a', result);
            } else if (opcode == WX_OP_UNBOX) {
                result = defined(probe, wx_at(probe, result)->slot[0]);
            } else {
                wx_at(probe, result)->slot[0] = *--top;
                continue;
            }
            break;
        case WX_OP_POP:
            top--;
            continue;
        case WX_OP_SLIDE:
            result = *--top;
            top -= wx_checked_varint(&next);
            break;
        case WX_OP_JUMP:
            n = wx_checked_varint(&next);
            next += n;
            continue;
        case WX_OP_JUMP_IF_FALSE:
            n = wx_checked_varint(&next);
            if (*--top == WX_FALSE)
                next += n;
            continue;
        case WX_OP_CLOSURE: {
            n = wx_checked_varint(&next);
            uint32_t captures = WX_TABLE(wx_function, machine->module, functions)[n].captures;
            result = wrap(probe, WX_OBJECT_CLOSURE, 1, top, captures);
            top -= captures;
            if (result != WX_ABORT)
                wx_at(probe, result)->slot[0] = wx_entry(machine->module, n);
            break;
        }
        case WX_OP_PRIMITIVE: {
            uint32_t number = wx_checked_varint(&next);
            n = wx_checked_varint(&next);
            if (n == 2 && machine->steps_left >= 0 && wx_shortcut(number, top - 2)) {
                top--;
                continue;
            }
            machine->top = top;
            top -= n;
            result = apply_primitive(probe, number, top, n);
            break;
        }
        case WX_OP_CALL:
        case WX_OP_TAIL_CALL:
            n = wx_checked_varint(&next) + 1;
            if (opcode == WX_OP_CALL) {
                *--at->callers = (caller){offset_of(probe, machine->module), offset_of(probe, next),
                                          offset_of(probe, at->frame)};
                at->frame = top - n;
            } else {
                const wx_value *call = top - n;
                for (uint32_t i = 0; i < n; i++)
                    at->frame[i] = call[i];
                top = at->frame + n;
            }
            machine->top = top;
            if (!enter(probe, at))
                return;
            top = machine->top;
            next = at->next;
            continue;
        default: /* the verifier lets no other through */
            __builtin_unreachable();
        case WX_OP_RETURN:
            if (at->callers == stack_end(probe))
                return;
            result = top[-1];
            top = at->frame;
            machine->module = (wx_module *)(probe->arena + at->callers->module);
            next = probe->arena + at->callers->next;
            at->frame = (wx_value *)(probe->arena + at->callers->frame);
            at->callers++;
            break;
        }
        if (result == WX_ABORT)
            return;
        *top++ = result;
    }
}

/* The innermost and the outermost calls: between them, a deep recursion says nothing new. */
static void report_failure(wx_probe *probe, const caller *callers) {
    wx_code_position trace[WX_MAX_TRACE];
    uint32_t depth = 0;
    if (probe->machine.instruction)
        trace[depth++] = wx_current_position(probe);
    for (const caller *call = callers; call < stack_end(probe); call++)
        if (depth < WX_MAX_TRACE / 2 || stack_end(probe) - call <= WX_MAX_TRACE / 2)
            trace[depth++] = position_of((wx_module *)(probe->arena + call->module),
                                         probe->arena + call->next - 1);
    wx_report_problem(probe, trace, depth);
}

bool wx_call(wx_probe *probe, wx_value closure) {
    wx_machine *machine = &probe->machine;
    position at = {.frame = (wx_value *)probe->arena, .callers = stack_end(probe)};
    at.frame[0] = closure;
    machine->top = at.frame + 1;
    machine->instruction = NULL;
    machine->failed = false;
    machine->reports = 0;
    machine->steps_left = (int64_t)probe->state.step_budget;
    if (enter_closure(probe, &at, 0))
        interpret(probe, &at);
    machine->top = (wx_value *)probe->arena;
    if (machine->failed)
        report_failure(probe, at.callers);
    probe->work += probe->state.step_budget - (uint64_t)machine->steps_left;
    return !machine->failed;
}
