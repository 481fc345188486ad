(firmware "sense.elf" (leds "P1.2,P1.1,P1.0"))
