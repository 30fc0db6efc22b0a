MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(board_reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* First in RAM, so that it faults when it overflows. */
    .stack (NOLOAD) : { . += 32K; board_stack_top = .; } > RAM

    .data : ALIGN(8) { board_data_start = .; *(.data*) board_data_end = .; } > RAM AT > FLASH
    board_data_image = LOADADDR(.data);
    .bss (NOLOAD) : { *(.bss*) *(COMMON) . = ALIGN(8); } > RAM AT > RAM

    board_heap_start = ADDR(.bss) + SIZEOF(.bss);
    board_heap_end = ORIGIN(RAM) + LENGTH(RAM);
}
