add_layer(diagnose SOURCES access.c engines.c findings.c host.c links.c probe.c software.c
          USES measure sdma_packets)
