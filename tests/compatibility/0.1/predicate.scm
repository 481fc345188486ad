(import (wringerx intermittent))
(firmware "buggy.elf" (chip "msp430fr5969") (until app_done))

(define-event checkpoint-start (call save_state))
(define-event checkpoint       (return save_state))
(define-event restore          (return load_state))

(restores-match state)
(invariant "the peak is a 12-bit reading" (< state.peak 4096))
(on finish (output state.total state.peak))
