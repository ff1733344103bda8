add_layer(report
  SOURCES bench_table.c document.c matrix_table.c output_file.c plan_report.c result_document.c
          result_fields.c table_parts.c wrap.c
  USES measure dep::jansson)
