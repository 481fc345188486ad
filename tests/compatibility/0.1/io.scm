(import (wringerx triage))
(firmware "sensor.elf" (chip "msp430fr5969") (until done))

(log-calls sensor_read radio_send)

;; The sensor, and the receiver's check.
(define expected 0)
(on boot (set-pin! 'P1.0 1))
(answer P2IN (let ((reading (random 256))) (set! expected (+ expected reading)) reading))
(on (return radio_send)
  (check "the sum is right" (= sum expected))
  (set! expected 0))
