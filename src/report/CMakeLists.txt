add_layer(report
  SOURCES bench_table.c document.c matrix_table.c output_file.c plan_report.c result_document.c
          result_fields.c saved.c table_parts.c wrap.c
          findings_report.c topo_data.c topo_dot.c topo_explain.c topo_gpus.c topo_grid.c
          topo_matrix.c
  USES diagnose measure dep::jansson)
target_sources(report PRIVATE contention_report.c engine_report.c latency_report.c
                              overlap_report.c tune_report.c)
add_layer(net_report SOURCES net_report.c USES net report)
target_sources(report PRIVATE kernel_latency.c)
target_sources(report PRIVATE trace.c html/bandwidth.c html/fabric.c html/figure.c html/heat_maps.c
                              html/latencies.c html/markup.c html/page.c html/rows.c html/tables.c
                              html/verdict.c)
