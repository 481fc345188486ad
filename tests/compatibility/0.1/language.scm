;; Each form that concerns one device, with a result that depends on it.
(import (team checks) (prefix (only (srfi 1) fold) list-))
(firmware "fixed.elf" (chip "chip.toml") (until app_done) (seed 3) (max-cycles 5e5) (keep-going))
(include "team/counting.scm")

(define-place peak state.peak)
(define-event saved (return save_state))
(define timer (make-alarm))

(stays-below peak 4096)
(invariant "in bounds" (<= state.samples 128) state.samples (from (call main)))
(invariant "aligned" (zero? (modulo state.samples 4)) (at saved))
(expect saved)

(output (counted boot power-fail saved (call save_state) (line "logger.c" 39) (pc load_state)
                 (write state.samples) (read valid_slot) (change peak) (arming)
                 (moves (ref state.window (modulo state.samples 8)))
                 (after 100) (every (us 500)) (without saved (ms 1000)) (alarm timer)
                 (any boot saved) (nth 2 saved) (given saved (= valid_slot 1))
                 (voltage-above 2.5) (voltage-below 1.0)))

(on boot (set-alarm! timer 50) (set-pin! 'P1.3 1) (set-adc! 0 1.5))
(on (nth 3 saved) (power-fail!))
(on (nth 1 (change peak)) (output (hits) (old) (new) (boot-cause)))
(on (nth 5 saved)
  (let ((before (snapshot state (except peak))))
    (flip! peak 15)
    (check "a flip is seen" (equal? before (snapshot state (except peak)))
           (differences before (snapshot state (except peak))))
    (poke! peak (bitwise-and peak #x7fff))
    (set-reg! 'r15 (reg 'r15))))

(on finish
  (output (boots) (voltage) (positive? (cycles)) (hunting?)
          state.window[1] (ref state 'window 2) (var "valid_slot" 'u8) NO_SLOT
          (at (address-of state) (array 'u16 2)) (peek (address-of peak) 'u16)
          (size-of state) (bits-of peak) (non-volatile? valid_slot) (function? save_state)
          (range (address-of state) (+ (address-of state) 2))
          (if-event saved 'yes 'no) (if-register "P9IN" 'yes 'no) (if-loaded-late 'yes 'no)
          (list-fold + 0 (iota 5)) `(1 ,@(map square '(2 3))) (random 1000)))
