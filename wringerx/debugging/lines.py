"""Steps by source lines, and out of functions, on top of steps by instructions."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from wringerx.debugging.stops import Position, Stop
from wringerx.isa import CALLS
from wringerx.session.node import Node


@dataclass(frozen=True)
class LineStepper:
    node: Node
    step_instruction: Callable[[], Stop]
    run_to: Callable[[int, int], Stop]  # an address, with the stack no deeper than this
    is_interrupted: Callable[[], bool]

    def step(self, start: Position, over: bool) -> Stop:
        node, firmware = self.node, self.node.firmware
        line = replace(node.frame_at(start.pc), pc=0)
        addresses = (f.address for f in firmware.functions() if f.address is not None)
        if not any(node.frame_at(address).line for address in addresses):
            return self.step_instruction()
        stop = Stop("step", start)
        while True:
            stop = self._step_over(stop.position) if over else self.step_instruction()
            pc = stop.position.pc
            here = replace(node.frame_at(pc), pc=0)
            is_inlined = (
                over
                and len(firmware.calls_at(pc)) > len(firmware.calls_at(start.pc))
                and firmware.function_at(pc) == firmware.function_at(start.pc)
            )
            is_new = here != line or stop.position.boots != start.boots
            if stop.reason != "step" or (here.line and is_new and not is_inlined):
                return stop
            if self.is_interrupted():  # A loop on one line never comes to another.
                return replace(stop, reason="interrupted")

    def step_out(self, start: Position) -> Stop:
        inside = self._nesting(start)
        if len(inside) <= 1:
            return self._leave_function(start)
        stop = Stop("step", start)
        while True:  # An inlined function has no return address to run to.
            stop = self.step(stop.position, over=True)
            has_left = self._nesting(stop.position)[: len(inside)] != inside
            if stop.reason != "step" or has_left or stop.position.boots != start.boots:
                return stop
            if self.is_interrupted():
                return replace(stop, reason="interrupted")

    def _step_over(self, last: Position) -> Stop:
        """One instruction, with all of the call or the interrupt that it leads into."""
        code, sp = self.node.code, last.sp
        stop = self.step_instruction()
        instruction, now = code.instruction(last.pc), stop.position
        if stop.reason != "step" or now.boots != last.boots or not instruction:
            return stop
        if instruction.flow in CALLS:
            after = last.pc + instruction.size
            return stop if now.pc == after else self.run_to(after, sp)
        is_interrupt = now.pc in code.handlers().values() and now.sp < sp
        return self._leave_function(now) if is_interrupt else stop

    def _leave_function(self, position: Position) -> Stop:
        frames = self.node.backtrace(position.pc)[len(self._nesting(position)) :]
        if not frames:
            return Stop("error", position, message="no caller is known here")
        return self.run_to(frames[0].pc, position.sp)

    def _nesting(self, position: Position) -> list[str | None]:
        return [frame.function for frame in reversed(self.node.firmware.calls_at(position.pc))]
