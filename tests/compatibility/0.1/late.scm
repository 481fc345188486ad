(on (nth 14 (call sensor_read)) (set-pin! 'P1.0 0))
(on (nth 14 (return sensor_read)) (set-pin! 'P1.0 1))
