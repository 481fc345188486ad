/* Entering and leaving exceptions, and deciding whether the firmware handles a fault. */
#include <string.h>

#include "wringerx/native/sim/arm/system.h"

/* The words of a frame. FPSCR is followed by one that is reserved, and left alone. */
enum { R12 = 4, LR, RETURN_ADDRESS, XPSR, BASIC_WORDS, FPSCR = BASIC_WORDS + 16, FLOAT_WORDS = 26 };
enum { RETURN_TO_PSP = 1 << 2, RETURN_TO_THREAD = 1 << 3, RETURN_WITHOUT_FLOAT = 1 << 4 };
enum { ENTRY_CYCLES = 12, M0PLUS_ENTRY_CYCLES = 15, RETURN_CYCLES = 8 };

#define EXC_RETURN_BASE 0xffffffe1u

static bool is_execute_never(uint32_t address) {
    return address >= 0xa0000000 || (address >= 0x40000000 && address < 0x60000000);
}

/* 0 for what no handler but HardFault's could be given. */
static uint32_t status_of(const wx_sim *sim, wx_arm_fault fault) {
    switch (fault) {
    case WX_CRASH_ILLEGAL_INSTRUCTION:
        return WX_CFSR_UNDEFINSTR;
    case WX_CRASH_FETCH_OUTSIDE_MEMORY:
        return is_execute_never(wx_pc(sim)) ? WX_CFSR_IACCVIOL : WX_CFSR_IBUSERR;
    case WX_CRASH_BUS_ERROR:
        return WX_CFSR_PRECISERR | WX_CFSR_BFARVALID;
    case WX_CRASH_UNALIGNED:
        return WX_CFSR_UNALIGNED;
    case WX_CRASH_DIVISION_BY_ZERO:
        return WX_CFSR_DIVBYZERO;
    case WX_CRASH_NOT_THUMB:
        return WX_CFSR_INVSTATE;
    case WX_CRASH_NO_COPROCESSOR:
        return WX_CFSR_NOCP;
    default:
        return 0;
    }
}

/* The fault exception for a status, if it is enabled and may preempt what runs. Else 0. */
static uint32_t taker_of(const wx_sim *sim, uint32_t status) {
    uint32_t index = status & 0xff ? 0 : status & 0xff00 ? 1 : 2;
    bool is_taken = status && wx_arm_level_of(sim) != WX_ARM_M0PLUS &&
                    wx_bits(wx_arm_system(sim, WX_SCS_SHCSR), WX_SHCSR_FIRST_ENABLE + index, 1) &&
                    wx_arm_preempts(sim, WX_EXCEPTION_MEM_MANAGE + index, WX_HEED_EVERY_MASK);
    return is_taken ? WX_EXCEPTION_MEM_MANAGE + index : 0;
}

static void note_handler(wx_sim_handlers *taken, uint32_t handler) {
    if (!taken->highest || handler < taken->lowest)
        taken->lowest = handler;
    if (handler > taken->highest)
        taken->highest = handler;
}

wx_sim_handlers wx_sim_handlers_taken(const wx_sim *sim, uint32_t exception) {
    return sim->handlers_taken[(uint8_t)exception];
}

static wx_arm_fault go_to_handler(wx_sim *sim, uint32_t exception, uint32_t exc_return) {
    uint32_t *registers = sim->identity.registers, xpsr = registers[WX_ARM_XPSR];
    uint32_t vector = wx_arm_system(sim, WX_SCS_VTOR) + 4 * exception;
    registers[WX_ARM_LR] = exc_return;
    registers[WX_ARM_CONTROL] &= WX_CONTROL_UNPRIVILEGED;
    xpsr &= WX_XPSR_NZCV | WX_XPSR_Q | WX_XPSR_GE;
    wx_arm_set_register(sim, WX_ARM_XPSR, xpsr | exception);
    if (wx_arm_check(sim, vector, 4, 4) != WX_ARM_NO_FAULT)
        return WX_CRASH_VECTOR_TABLE;
    uint32_t handler = wx_arm_load(sim, vector, 4);
    note_handler(&sim->handlers_taken[(uint8_t)exception], handler);
    registers[WX_ARM_PC] = handler & ~1u;
    registers[WX_ARM_XPSR] |= handler & 1 ? WX_XPSR_THUMB : 0;
    wx_arm_put(WX_ARM_ACTIVE(sim), exception, true);
    wx_arm_set_pending(sim, exception, false);
    WX_ARM_STATE(sim, WX_ARM_EXCLUSIVE) = false;
    WX_ARM_STATE(sim, WX_ARM_EVENT) = true;
    return WX_ARM_NO_FAULT;
}

wx_arm_fault wx_arm_enter(wx_sim *sim, uint32_t exception) {
    uint32_t *registers = sim->identity.registers, bank = wx_arm_active_sp(registers);
    bool has_float = registers[WX_ARM_CONTROL] & WX_CONTROL_FPCA;
    bool realigns =
        registers[bank] & 4 && (has_float || wx_arm_system(sim, WX_SCS_CCR) & WX_CCR_STKALIGN);
    uint32_t size = 4 * (has_float ? FLOAT_WORDS : BASIC_WORDS);
    uint32_t sp = registers[bank] - size - 4 * realigns, frame[FLOAT_WORDS];
    wx_arm_fault fault = wx_arm_check(sim, sp, size, 4);
    if (fault == WX_ARM_NO_PAGE)
        return fault;
    if (fault != WX_ARM_NO_FAULT && !taker_of(sim, WX_CFSR_STKERR))
        return WX_CRASH_EXCEPTION_STACK;

    sim->books.cycles += wx_arm_level_of(sim) == WX_ARM_M0PLUS ? M0PLUS_ENTRY_CYCLES : ENTRY_CYCLES;
    if (fault == WX_ARM_NO_FAULT) {
        memcpy(frame, registers, R12 * sizeof *frame);
        frame[R12] = registers[12];
        frame[LR] = registers[WX_ARM_LR];
        frame[RETURN_ADDRESS] = registers[WX_ARM_PC];
        frame[XPSR] = registers[WX_ARM_XPSR] | (realigns ? WX_XPSR_REALIGNED : 0);
        memcpy(frame + BASIC_WORDS, registers + WX_ARM_S0, (FPSCR - BASIC_WORDS) * sizeof *frame);
        frame[FPSCR] = registers[WX_ARM_FPSCR];
        wx_arm_store_words(sim, sp, frame, has_float ? FPSCR + 1 : BASIC_WORDS);
    } else { /* the more urgent of the two goes first */
        wx_arm_record_fault(sim, WX_CFSR_STKERR);
        wx_arm_set_pending(sim, exception, true);
        wx_arm_set_pending(sim, WX_EXCEPTION_BUS_FAULT, true);
        exception = wx_arm_most_urgent(sim);
    }
    registers[bank] = sp;
    return go_to_handler(sim, exception,
                         EXC_RETURN_BASE | (bank == WX_ARM_PSP ? RETURN_TO_PSP : 0) |
                             (wx_arm_current_exception(registers) ? 0 : RETURN_TO_THREAD) |
                             (has_float ? 0 : RETURN_WITHOUT_FLOAT));
}

wx_arm_fault wx_arm_handle(wx_sim *sim, wx_arm_fault fault) {
    uint32_t status = status_of(sim, fault), exception = taker_of(sim, status);
    if (status && wx_arm_level_of(sim) != WX_ARM_M0PLUS) /* also on the way to HardFault */
        wx_arm_record_fault(sim, status);
    if (!exception)
        return fault;
    sim->books.instructions++;
    sim->books.last_pc = wx_pc(sim);
    return wx_arm_enter(sim, exception);
}

/* The frame stays on the stack, for the fault's handler. */
static wx_arm_fault fail_to_return(wx_sim *sim, uint32_t exc_return, uint32_t status,
                                   wx_crash_cause cause) {
    uint32_t exception = taker_of(sim, status);
    if (!exception)
        return cause;
    wx_arm_record_fault(sim, status);
    return go_to_handler(sim, exception, exc_return);
}

static bool is_valid_return(const wx_sim *sim, uint32_t exc_return) {
    uint32_t choices = RETURN_TO_PSP | RETURN_TO_THREAD;
    if (wx_arm_level_of(sim) == WX_ARM_M4)
        choices |= RETURN_WITHOUT_FLOAT;
    if ((exc_return | choices) != ~2u)
        return false;
    if (!(exc_return & RETURN_TO_THREAD))
        return !(exc_return & RETURN_TO_PSP) && wx_arm_active_count(sim);
    return !wx_arm_active_count(sim) || wx_arm_system(sim, WX_SCS_CCR) & WX_CCR_NONBASETHRDENA;
}

wx_arm_fault wx_arm_return(wx_sim *sim, uint32_t exc_return) {
    uint32_t *registers = sim->identity.registers, left = wx_arm_current_exception(registers);
    bool was_active = wx_arm_has(WX_ARM_ACTIVE(sim), left);
    bool to_thread = exc_return & RETURN_TO_THREAD,
         has_float = !(exc_return & RETURN_WITHOUT_FLOAT);
    if (was_active)
        wx_arm_put(WX_ARM_ACTIVE(sim), left, false);
    if (left != WX_EXCEPTION_NMI)
        registers[WX_ARM_FAULTMASK] = 0;
    if (!was_active || !is_valid_return(sim, exc_return))
        return fail_to_return(sim, exc_return, WX_CFSR_INVPC, WX_CRASH_EXCEPTION_RETURN);

    uint32_t bank = exc_return & RETURN_TO_PSP ? WX_ARM_PSP : WX_ARM_MSP, frame[FLOAT_WORDS];
    uint32_t size = 4 * (has_float ? FLOAT_WORDS : BASIC_WORDS), sp = registers[bank];
    wx_arm_fault fault = wx_arm_check(sim, sp, size, 4);
    if (fault == WX_ARM_NO_PAGE)
        return fault;
    if (fault != WX_ARM_NO_FAULT)
        return fail_to_return(sim, exc_return, WX_CFSR_UNSTKERR, WX_CRASH_EXCEPTION_STACK);
    sim->books.cycles += RETURN_CYCLES;
    wx_arm_load_words(sim, sp, frame, has_float ? FPSCR + 1 : BASIC_WORDS);
    if (to_thread != !(frame[XPSR] & WX_XPSR_EXCEPTION))
        return fail_to_return(sim, exc_return, WX_CFSR_INVPC, WX_CRASH_EXCEPTION_RETURN);

    memcpy(registers, frame, R12 * sizeof *frame);
    registers[12] = frame[R12];
    registers[WX_ARM_LR] = frame[LR];
    registers[WX_ARM_PC] = frame[RETURN_ADDRESS] & ~1u;
    if (has_float) {
        memcpy(registers + WX_ARM_S0, frame + BASIC_WORDS, (FPSCR - BASIC_WORDS) * sizeof *frame);
        wx_arm_set_register(sim, WX_ARM_FPSCR, frame[FPSCR]);
    }
    bool realigned = frame[XPSR] & WX_XPSR_REALIGNED &&
                     (has_float || wx_arm_system(sim, WX_SCS_CCR) & WX_CCR_STKALIGN);
    registers[bank] = (sp + size) | 4 * realigned;
    registers[WX_ARM_CONTROL] = (registers[WX_ARM_CONTROL] & WX_CONTROL_UNPRIVILEGED) |
                                (bank == WX_ARM_PSP ? WX_CONTROL_PSP : 0) |
                                (has_float ? WX_CONTROL_FPCA : 0);
    wx_arm_set_register(sim, WX_ARM_XPSR, frame[XPSR]);
    WX_ARM_STATE(sim, WX_ARM_EXCLUSIVE) = false;
    WX_ARM_STATE(sim, WX_ARM_EVENT) = true;
    sim->identity.asleep = to_thread && wx_arm_system(sim, WX_SCS_SCR) & WX_SCR_SLEEPONEXIT;
    return WX_ARM_NO_FAULT;
}
