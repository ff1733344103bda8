add_layer(report
  SOURCES bench_table.c contention_report.c document.c engine_report.c findings_report.c
          kernel_latency.c latency_report.c matrix_table.c output_file.c overlap_report.c
          plan_report.c result_document.c result_fields.c saved.c table_parts.c topo_data.c
          topo_dot.c topo_explain.c topo_gpus.c topo_grid.c topo_matrix.c trace.c tune_report.c
          wrap.c html/bandwidth.c html/fabric.c html/figure.c html/heat_maps.c html/latencies.c
          html/markup.c html/page.c html/rows.c html/tables.c html/verdict.c
  USES diagnose measure dep::jansson)
add_layer(net_report SOURCES net_report.c USES net report)
