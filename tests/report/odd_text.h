#ifndef SDMABENCH_TESTS_REPORT_ODD_TEXT_H
#define SDMABENCH_TESTS_REPORT_ODD_TEXT_H

/* Means something to a spreadsheet, to HTML and XML, to CSV, DOT and Prometheus, and to printf. */
#define ODD_PRINTABLE "=1,<x y='\"&\\>%n\xc3\xa9"
/* Escape, a line break, the 8-bit escape, and the override that turns text round. */
#define ODD_UTF8 ODD_PRINTABLE "\033[2J\r\n\xc2\x9b" RIGHT_TO_LEFT_OVERRIDE
/* NOLINTNEXTLINE(misc-misleading-bidirectional) */
#define RIGHT_TO_LEFT_OVERRIDE "\xe2\x80\xae"
/* A byte that UTF-8 never has, an overlong '<', and half a character. */
#define ODD_BYTES ODD_UTF8 "\xff\xc0\xbc\xe2\x82"

#define ODD_AS_MARKUP "=1,&#60;x y=&#39;&#34;&#38;\\&#62;%n\xc3\xa9"

#endif
