add_layer(health
  SOURCES baseline.c blame.c check_document.c check_table.c checkup.c comparison.c
          comparison_document.c comparison_table.c judge.c junit.c missing.c prometheus.c
          run_summary.c schedule.c tally.c
  USES report Threads::Threads)
