(import (wringerx bits))
(flip-at (nth 14 (call sensor_read)) sum 3)
